import type { Trajectory } from "../gateway/trajectory.ts";

/** All that a grader may look at. Frozen when the agent stops. */
export interface Evidence {
  /** The path of a tar archive of the final workspace, exactly as the sandbox sent it: untrusted. */
  workspaceArchive: string;
  answer: string;
  /** Read only when a grader needs it. */
  trajectory(): Promise<Trajectory>;
}
