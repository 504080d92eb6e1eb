import type { Task } from "../../catalog/tasks/task.ts";
import type { Trajectory } from "../../gateway/record/trajectory.ts";
import type { Evidence } from "../evidence.ts";
import type { StartingFile } from "../workspace/changes.ts";
import type { Workspace } from "../workspace/workspace.ts";

/** One unit's evidence, opened for its graders. */
export interface Submission extends Pick<Evidence, "inspections"> {
  task: Task;
  answer: string;
  /** Before its line ends and accents were made uniform, for benchmarks whose own rules tell them apart. */
  rawAnswer: string;
  workspace: Workspace;
  /** What the workspace began with. `task.files` are today's, which may differ. */
  start: readonly StartingFile[];
  trajectory(): Promise<Trajectory>;
}

/** What one check, or one part of it, found. */
export interface Finding {
  /** Null if the evidence cannot tell, as with a cost that is unknown. */
  score: number | null;
  detail: string;
  part?: { name: string; weight: number };
  measures?: Record<string, number>;
  /** Whether it settles what the judge would be asked. */
  sparesJudge?: boolean;
}

/** Full marks unless there is a problem. */
export function passUnless(problem: string | undefined): Finding {
  return { score: problem ? 0 : 1, detail: problem || "" };
}

/** The share of `items` that have no problem. */
export function shareOf<Item>(
  items: readonly Item[],
  problemOf: (item: Item, index: number) => string | undefined,
): Finding & { score: number } {
  const problems = items.flatMap((item, index) => problemOf(item, index) || []);
  const detail = [...new Set(problems)].slice(0, 8).join("; ");
  return { score: items.length > 0 ? 1 - problems.length / items.length : 1, detail };
}
