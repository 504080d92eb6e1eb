import type { BuildGrants } from "../plan/grant-flags.ts";

export const SANDBOX_KINDS = ["docker", "kubernetes"] as const;

/** Where sandboxes run. None of it changes what a unit is, so a run may resume somewhere else. */
export interface SandboxSettings extends ClusterSettings, BuildGrants {
  /** Docker by default. */
  kind?: (typeof SANDBOX_KINDS)[number];
  /** Docker's runtime or the Pods' runtime class, such as gVisor's. */
  runtime?: string;
}

export interface BackendSettings extends SandboxSettings {
  /** The folder of the project that uses the images. The current one by default. */
  project?: string;
}

export interface ClusterSettings {
  /** Of the kubeconfig. Both default to its current ones. */
  kubeContext?: string;
  namespace?: string;
  /** Such as `registry.example.com/team`. Without it, Pods use the images already on their nodes. */
  registry?: string;
  imagePullSecret?: string;
  /** A file written by `matrix images`. With it, no Docker engine is needed. */
  preparedImages?: string;
  /** Each is `KEY=VALUE`. */
  nodeSelector?: string[];
  /** Each is `KEY`, `KEY=VALUE` or `KEY=VALUE:EFFECT`. */
  tolerations?: string[];
}
