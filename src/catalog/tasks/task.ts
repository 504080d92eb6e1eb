import type { AccessRequest, HostVariable } from "../access/access.ts";
import type { FileEntry } from "../files/files.ts";
import type { Grading } from "../grading/grading.ts";
import type { Tags } from "../yaml/fields.ts";
import type { TaskTool } from "./tools.ts";

/** What every task format is read into. */
export interface Task extends AccessRequest {
  id: string;
  /** The file that defines it. Reading that path yields the task again. */
  source: string;
  /** For a task from git, whose source is a copy in the cache: what yields it again on any machine. */
  address?: string;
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
  steps?: TaskStep[];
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
  /** For a large workspace that no grader reads. Only the files that the agent adds or changes are then kept. */
  discardsWorkspace?: boolean;
  /** The agent's user, instead of the image's. */
  user?: string;
  /** A command that runs the arguments which follow it, such as a login shell. The harness is started through it. */
  launcher?: string[];
  /** Made before anything runs, for every user to write in. */
  folders?: string[];
  /** Started in this order, each once the one before it is healthy. */
  services?: Service[];
  /** Further names that resolve to loopback in every container. */
  loopbackAliases?: string[];
  volumes?: Volume[];
  boundFiles?: BoundFile[];
  /** Left running before the agent starts: by default the image's ENTRYPOINT, with a command that does nothing. */
  start?: Start;
  mcpServers?: McpServer[];
  /** A shell command that the image's user runs in the workspace before the agent. */
  setup?: string;
  /** Must pass before the agent starts. */
  healthCheck?: HealthCheck;
}

export interface Start extends Pick<Service, "entrypoint" | "command"> {
  /** Takes the place of the image's user, for the task's other commands too. */
  user?: string;
  /** Relative to the image's WORKDIR. The workspace when absent. */
  workdir?: string;
  /** Whether the image's CMD runs if no command is given. */
  keepsImageCommand?: boolean;
}

export type TaskImage = { name: string } | BuildContext;

/** The same for all tasks that name one image, or share one context. */
export function taskImageKey(image: TaskImage): string | BuildContext {
  return "name" in image ? image.name : image;
}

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
  /** What its sandbox may have written while the agent runs. Absent for the default. */
  diskMb?: number;
  /** What an outside format asks to have, and does not hold an agent to. It raises that default, and is in no digest. */
  leastDiskMb?: number;
  /** Absent rather than 0. They are the agent's container's, and a side service asks for its own. */
  gpus?: number;
}

export const DEFAULT_TIMEOUT_SECONDS = 600;
export const MAX_TIMEOUT_SECONDS = 7 * 24 * 3600;
export const DEFAULT_WORKSPACE = "/workspace";
export const DEFAULT_RESOURCES: Resources = { cpus: 2, memoryMb: 4096, processes: 1024 };
export const SOLUTION_SCRIPT = "solve.sh";

/** A further container on the sandbox's loopback, to which its names resolve. It gets nothing of the host. */
export interface Service {
  name: string;
  aliases?: string[];
  image: TaskImage;
  /** Each replaces the image's own, as in `docker run`. */
  entrypoint?: string[];
  command?: string[];
  workdir?: string;
  user?: string;
  env: Record<string, string>;
  healthCheck?: HealthCheck;
  /** Whether it is a job that must end well before the next service starts. */
  runsOnce?: boolean;
  gpus?: number;
  /** As an inspection's. */
  judgeEnv?: HostVariable[];
}

/** A folder that one or more of a unit's containers have, and that ends with them. */
export interface Volume {
  mounts: Mount[];
  /** What it starts with. Without them, it has what an image has at its path. */
  files?: FileEntry[];
  /** It is a tmpfs, which starts empty and has one mount. The mode is in octal. */
  memory?: { bytes?: number; mode?: string };
}

export interface Mount {
  /** A side service's name. The agent's container when absent. */
  service?: string;
  path: string;
  readOnly?: boolean;
}

/** One of the task's files, of which one container gets a copy. */
export interface BoundFile extends Mount {
  file: FileEntry;
}

/** An MCP server in the sandbox or in a side service. Its tools become the task's. */
export type McpServer = { name: string } & (
  | { transport: "stdio"; argv: string[] }
  | { transport: "http" | "sse"; url: string; headers?: Record<string, string> }
);

/** A command that is repeated until it succeeds. */
export interface HealthCheck {
  argv: string[];
  /** Of one try. */
  timeoutSeconds: number;
  /** For how long it may fail. */
  patienceSeconds: number;
}

/** One start of the harness. A task's steps share one sandbox, one budget and one trajectory. */
export interface TaskStep {
  name: string;
  prompt: string;
  timeoutSeconds: number;
  /** As `Task.solution`, for this step alone. */
  solution: FileEntry[];
  /** Whether the conversation so far is quoted before the prompt. Otherwise this step begins a new one. */
  continues?: boolean;
  /** Added to the workspace before the step. */
  files?: FileEntry[];
  /** A shell command, run in the workspace once those files are there. */
  setup?: string;
  /** Must pass before the agent starts. */
  healthCheck?: HealthCheck;
  /** Runs the set-up and the health check, instead of the image's user. */
  setupUser?: string;
  inspection?: Inspection;
  /** Later steps are left out unless the inspection's reward, or each of those named, reaches this. */
  minReward?: number | Record<string, number>;
}

/** The fields of a task that follow from its steps, to be spread into it. */
export function fromSteps(steps: TaskStep[]): Pick<Task, "steps" | "prompt" | "timeoutSeconds" | "solution"> {
  return {
    steps,
    prompt: steps[0]?.prompt ?? "",
    timeoutSeconds: steps.reduce((sum, step) => sum + step.timeoutSeconds, 0),
    solution: steps.every(({ solution }) => solution.length > 0) ? (steps[0]?.solution ?? []) : [],
  };
}

/** An ordinary task is one step. */
export function stepsOf({ steps, prompt, timeoutSeconds, solution, inspection }: Task): TaskStep[] {
  return steps ?? [{ name: "task", prompt, timeoutSeconds, solution, inspection }];
}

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
  /** Whether an agent that is stopped at a limit also leaves what it put in the background. */
  keepsBackgroundAtLimit?: boolean;
  /**
   * Set if it calls the judge. It gets the usual variables for a model, and these too, each filled as its name suggests.
   * Asking for a model's key in `hostEnv` comes to the same, unless the user grants that key.
   */
  judgeEnv?: HostVariable[];
  /** Whether `folder` also gets `trajectory.json` and `answer.txt`. Only the last step has them. */
  readsTrajectory?: boolean;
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
  /** As many as the agent has when absent. */
  gpus?: number;
  /** Run first, to write what is then copied. `service` is a side service's name; the agent's sandbox when absent. */
  collect: { command: string; service?: string; user?: string; timeoutSeconds: number }[];
  artifacts: { path: string; service?: string; exclude?: string[] }[];
}

/** The first outranks the second. */
export const REWARD_FILES = ["reward.json", "reward.txt"];
