import type { FileEntry } from "./files.ts";
import type { Inspection } from "./inspection.ts";
import type { HealthCheck } from "./services.ts";
import type { Task } from "./task.ts";

/** One start of the harness. A task's steps share one sandbox, one budget and one trajectory. */
export interface Step {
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
  inspection?: Inspection;
  /** Later steps are left out unless the inspection's reward, or each of those named, reaches this. */
  minReward?: number | Record<string, number>;
}

/** The fields of a task that follow from its steps, to be spread into it. */
export function fromSteps(steps: Step[]): Pick<Task, "steps" | "prompt" | "timeoutSeconds" | "solution"> {
  return {
    steps,
    prompt: steps[0]?.prompt ?? "",
    timeoutSeconds: steps.reduce((sum, step) => sum + step.timeoutSeconds, 0),
    solution: steps.every(({ solution }) => solution.length > 0) ? (steps[0]?.solution ?? []) : [],
  };
}

/** An ordinary task is one step. */
export function stepsOf({ steps, prompt, timeoutSeconds, solution, inspection }: Task): Step[] {
  return steps ?? [{ name: "task", prompt, timeoutSeconds, solution, inspection }];
}
