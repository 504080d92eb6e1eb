import type { AccessRequest } from "./access.ts";
import type { Tags } from "./fields.ts";
import type { FileEntry } from "./files.ts";
import type { Grading } from "./grading.ts";
import type { Inspection } from "./inspection.ts";
import type { HealthCheck, McpServer, Service } from "./services.ts";
import type { Step } from "./steps.ts";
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
  /** Several prompts or sessions in one sandbox. Set it with `fromSteps`, which also gives the fields that follow from it. */
  steps?: Step[];
  /** A look at live state after the agent. A task with steps has these in its steps instead. */
  inspection?: Inspection;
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
  /** The workspace is a folder of the image and keeps its owners: the one named above, or else the image's WORKDIR. */
  imageWorkspace?: "named" | "workdir";
  /** For a large workspace that no grader reads. Its archive is then empty. */
  discardsWorkspace?: boolean;
  /** The agent's user, instead of the image's. */
  user?: string;
  /** Made before anything runs, for every user to write in. */
  folders?: string[];
  /** Started in this order, each once the one before it is healthy. */
  services?: Service[];
  /** Left running before the agent starts: by default the image's ENTRYPOINT, with a command that does nothing. */
  start?: Pick<Service, "entrypoint" | "command">;
  mcpServers?: McpServer[];
  /** A shell command that the image's user runs in the workspace before the agent. */
  setup?: string;
  /** Must pass before the agent starts. */
  healthCheck?: HealthCheck;
}

export type TaskImage = { name: string } | BuildContext;

export interface BuildContext {
  context: FileEntry[];
  /** It ships with matrix. Only then is its build told of the host's package mirrors. */
  isShipped?: true;
  /** The project wrote it. Any other is built with no network, unless that is granted. */
  isProjects?: boolean;
}

export interface Resources {
  cpus: number;
  memoryMb: number;
  processes: number;
}

export const DEFAULT_TIMEOUT_SECONDS = 600;
export const MAX_TIMEOUT_SECONDS = 7 * 24 * 3600;
export const DEFAULT_WORKSPACE = "/workspace";
export const DEFAULT_RESOURCES: Resources = { cpus: 2, memoryMb: 4096, processes: 1024 };
export const SOLUTION_SCRIPT = "solve.sh";
