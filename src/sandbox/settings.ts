export const SANDBOX_KINDS = ["docker", "kubernetes"] as const;

/** Where sandboxes run. None of it changes what a unit is, so a run may resume somewhere else. */
export interface SandboxSettings extends ClusterSettings {
  /** Docker by default. */
  kind?: (typeof SANDBOX_KINDS)[number];
  /** Docker's runtime or the Pods' runtime class, such as gVisor's. */
  runtime?: string;
  /** The user's grant of that name. */
  trustBuilds?: boolean;
}

export interface ClusterSettings {
  /** Of the kubeconfig. Both default to its current ones. */
  context?: string;
  namespace?: string;
  /** Such as `registry.example.com/team`. Without it, Pods use the images already on their nodes. */
  registry?: string;
  imagePullSecret?: string;
  /** A file written by `matrix images`. With it, no Docker engine is needed. */
  preparedImages?: string;
  nodeSelector?: Record<string, string>;
  tolerations?: Toleration[];
}

/** Without a value or an effect, it tolerates any. */
export interface Toleration {
  key: string;
  value?: string;
  effect?: string;
}
