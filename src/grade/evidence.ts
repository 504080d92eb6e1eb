import type { Trajectory } from "../gateway/record/trajectory.ts";
import type { CommandResult } from "../sandbox/sandbox.ts";
import type { StartingFile } from "./workspace/changes.ts";
import type { Workspace } from "./workspace/workspace.ts";

/** Why an agent stopped, when it did not simply finish. Such a unit is scored on what it left. */
export type StopCause = "crash" | "timeout" | "out_of_memory" | "disk_limit" | "budget" | "workspace_limit";

export interface Stop {
  cause: StopCause;
  message: string;
}

/** All that a grader may look at. Frozen when the agent stops. */
export interface Evidence {
  /** The final workspace, which had that path in the sandbox. It is read at first use, and the caller disposes of it. */
  openWorkspace(sandboxPath: string): Workspace;
  /** What the workspace began with, if the task may since have changed. */
  start?: readonly StartingFile[];
  answer: string;
  /** It names the cause of a failure, and never changes a score. */
  stop?: Stop | null;
  /** Read only when a grader needs it. */
  trajectory(): Promise<Trajectory>;
  /** Absent if live state was not inspected. */
  inspections?: () => Promise<Inspected[]>;
}

/** What one inspection of live state found. */
export interface Inspected extends CommandResult {
  step: string;
  /** Whether the agent's processes were still running, had been killed, or were in another sandbox. */
  policy: "live" | "processes-killed" | "apart";
  timedOut: boolean;
  /** The files that it wrote, by name. */
  outputs: Record<string, string>;
  /** The agent's test hooks that were undone before it ran. */
  restored?: string[];
  /** Test hooks that appeared among its own files while it ran. */
  planted?: string[];
  /** Whether it asked for network and had none. */
  wasSealed?: boolean;
  /** If it died without a reward: whether it did so again on the same work, and if so, whether it rewards the solution. */
  diedAgain?: boolean;
  worksOnSolution?: boolean;
}
