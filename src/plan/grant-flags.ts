/** What the user allows image builds. */
export interface BuildGrants {
  /** The network, for builds from outside the project. */
  allowBuildNetwork?: boolean;
  /** Builds of code from elsewhere get all that our own get of the host: the network, passwords and shared caches. */
  trustBuilds?: boolean;
}

/** What the user allows, by the names of the flags. It holds no secret. */
export interface Grants extends BuildGrants {
  /** Hosts, and `public` for the public internet. */
  allowNetwork?: string[];
  allowEnv?: string[];
  /** Folders and private repositories from which a harness may take its agent. */
  allowRead?: string[];
  sealed?: boolean;
  webFetch?: boolean;
  /** `brave`, or the address of a SearXNG server. */
  webSearch?: string;
  webCache?: boolean;
}
