import type * as z from "zod";
import type { Check, CheckSyntax } from "../../catalog/grading/check.ts";
import type { Task } from "../../catalog/tasks/task.ts";
import type { Trajectory } from "../../gateway/record/trajectory.ts";
import type { Evidence } from "../evidence.ts";
import type { GradingServices } from "../services.ts";
import type { StartingFile } from "../workspace/changes.ts";
import type { Workspace } from "../workspace/workspace.ts";

/** All that there is to know of one kind of check. `registry.ts` lists them. */
export interface CheckKind<Spec = unknown> extends CheckSyntax<Spec> {
  run(check: Check<Spec>, submission: Submission, services: GradingServices): Awaitable<Finding | Finding[]>;
  needsSandbox?: boolean;
  /** It runs the task's own code, which is spared once a violation has settled the score. */
  runsCode?: boolean;
  /** It takes the answer as JSON. */
  readsJson?: boolean;
  /** A measure of its own that is 1 if the answer is wrong only in its form. */
  lenientMeasure?: string;
  /** The name of a check that has none. By default it is the kind's. */
  titleOf?(spec: Spec): string;
  /** Whether it asks only that something was not done, which an idle agent would pass. */
  isRestraint?(spec: Spec, start: readonly { path: string }[]): boolean;
  /** What it forbids, as far as the evidence can show. Unlike the rest, that can be judged on work that was cut off. */
  forbidden?(spec: Spec, hasWorkspace: boolean): Spec | undefined;
  /** Whether only the benchmark's leaderboard knows what is right. */
  isHidden?(spec: Spec): boolean;
}

type Awaitable<Value> = Value | Promise<Value>;

/** Infers the type of the spec from the schema. */
export function checkKind<Spec>(kind: { schema: z.ZodType<Spec> } & CheckKind<NoInfer<Spec>>): CheckKind<Spec> {
  return kind;
}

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
