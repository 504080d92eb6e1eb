import type { AccessRequest } from "./access.ts";
import type { Tags } from "./fields.ts";
import type { FileEntry } from "./files.ts";
import type { Grading } from "./grading.ts";
import type { TaskTool } from "./task-tools.ts";

/** What every task format is read into. */
export interface Task extends AccessRequest {
  id: string;
  /** The file that defines it. Reading that path yields the task again. */
  source: string;
  format: string;
  prompt: string;
  /** Data that goes with the prompt, such as who is asking. The agent sees it. */
  context?: Record<string, unknown>;
  tags: Tags;
  timeoutSeconds: number;
  budget: Budget;
  environment: Environment;
  /** The workspace's starting files. */
  files: FileEntry[];
  /** Empty, or holds `solve.sh`, which bash runs in the workspace. What it prints is its final answer. */
  solution: FileEntry[];
  /** The task's own tools, which the gateway serves. */
  tools?: TaskTool[];
  grading: Grading;
  /** A feature of its format that cannot be honoured. The task is left out by name, and the others run. */
  refusal?: string;
  /** Flaws that do not stop it from running, such as a missing file, for `matrix validate` to report. */
  defects?: string[];
}

/** What one unit may spend. */
export interface Budget {
  steps?: number;
  /** After this many steps, the agent is told to finish. */
  softSteps?: number;
  tokens?: number;
  costUsd?: number;
}

export interface Environment {
  /** The default image when absent. */
  image?: TaskImage;
  /** An absolute path in the sandbox. */
  workspace: string;
  env: Record<string, string>;
  resources: Resources;
}

/** Only the build of a context that ships with matrix is told of the host's package mirrors. */
export type TaskImage = { name: string } | { context: FileEntry[]; isShipped?: true };

export interface Resources {
  cpus: number;
  memoryMb: number;
  processes: number;
}

export const DEFAULT_TIMEOUT_SECONDS = 600;
export const DEFAULT_WORKSPACE = "/workspace";
export const DEFAULT_RESOURCES: Resources = { cpus: 2, memoryMb: 4096, processes: 1024 };
export const SOLUTION_SCRIPT = "solve.sh";
