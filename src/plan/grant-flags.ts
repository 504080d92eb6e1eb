/** What the user allows, by the names of the flags. It holds no secret. */
export interface Grants {
  /** Hosts, and `public` for the public internet. */
  allowNetwork?: string[];
  allowEnv?: string[];
  /** Folders and private repositories from which a harness may take its agent. */
  allowRead?: string[];
  /** Builds of code from elsewhere get what our own get of the host. */
  trustBuilds?: boolean;
  sealed?: boolean;
  webFetch?: boolean;
  /** `brave`, or the address of a SearXNG server. */
  webSearch?: string;
  webCache?: boolean;
}
