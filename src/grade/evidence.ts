import type { Trajectory } from "../gateway/trajectory.ts";

/** Why an agent stopped, when it did not simply finish. Such a unit is scored on what it left. */
export type StopCause = "crash" | "timeout" | "out_of_memory" | "budget" | "workspace_limit";

export interface Stop {
  cause: StopCause;
  message: string;
}

/** All that a grader may look at. Frozen when the agent stops. */
export interface Evidence {
  /** The path of a tar archive of the final workspace, exactly as the sandbox sent it: untrusted. */
  workspaceArchive: string;
  answer: string;
  /** It names the cause of a failure, and never changes a score. */
  stop?: Stop | null;
  /** Read only when a grader needs it. */
  trajectory(): Promise<Trajectory>;
}
