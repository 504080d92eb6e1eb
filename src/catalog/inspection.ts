import type { AccessRequest } from "./access.ts";
import type { FileEntry } from "./files.ts";
import { checkField } from "./grading/check.ts";
import type { Grading } from "./grading.ts";
import type { TaskImage } from "./task.ts";

/**
 * A look at live state, once the agent has stopped and is cut off from its model. What the command writes is frozen as
 * evidence. Its network and host variables are its own, and the agent gets neither.
 */
export interface Inspection extends AccessRequest {
  /** A shell command, run in the workspace. It writes its outputs to `$MATRIX_OUTPUT_DIR`. */
  command: string;
  /** Hidden until now. They are put in `folder`, which is emptied before and after. */
  files: FileEntry[];
  folder: string;
  /** The names of the text files to keep. */
  outputs: string[];
  /** For files that name their output folder themselves instead of reading the variable. */
  outputFolder?: string;
  timeoutSeconds: number;
  /** The image's user when absent. */
  user?: string;
  env: Record<string, string>;
  /** Whether what the agent left running, such as a server, is still there. */
  keepsProcesses: boolean;
  /** Whether the outputs are a reward, which must then be there and be valid. */
  givesReward?: boolean;
  /** Whether it fails only through a fault that is not the agent's, so that the unit must be tried again. */
  mustSucceed?: boolean;
  /** Run it in a fresh sandbox instead, which gets only copies of some paths. */
  apart?: Apart;
}

export interface Apart {
  /** The task's own when absent. */
  image?: TaskImage;
  /** Run first, to write what is then copied. `service` is a side service's name; the agent's sandbox when absent. */
  collect: { command: string; service?: string; user?: string; timeoutSeconds: number }[];
  artifacts: { path: string; service?: string; exclude?: string[] }[];
}

/** The first outranks the second. */
export const REWARD_FILES = ["reward.json", "reward.txt"];

/** For a task that its inspections alone grade. */
export function rewardGrading(strategy: "mean" | "final"): Grading {
  return { checks: [checkField.parse({ reward: strategy })], files: [] };
}
