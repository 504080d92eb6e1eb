/** The library. Each part loads at its first use, and only once Node.js is known to be new enough to read it. */
import type {
  Catalog,
  LoadOptions,
  Plan,
  PlanOptions,
  ProjectOptions,
  RunOptions,
  RunResult,
  SliceOptions,
  SliceRow,
} from "./library/api/types.ts";
import { requireNode } from "./support/require-node.js";

export type { Step, ToolCall, Trajectory } from "./gateway/record/trajectory.ts";
export type * from "./grade/custom/types.ts";
export type * from "./library/api/types.ts";
export { InputError } from "./support/errors.ts";

requireNode();

/** Reads and validates the models, harnesses and tasks that the options pick. */
export async function load(options: LoadOptions = {}): Promise<Catalog> {
  return (await import("./library/api/runs.ts")).load(options);
}

/** What `run` would do with these options, refusing what it would refuse. It writes nothing and needs no engine. */
export async function plan(options: PlanOptions = {}): Promise<Plan> {
  return (await import("./library/api/runs.ts")).plan(options);
}

/** Runs or resumes a matrix. Units in error, and an abort, are told in the result rather than thrown. */
export async function run(options: RunOptions = {}): Promise<RunResult> {
  return (await import("./library/api/runs.ts")).run(options);
}

/** One read-only query over the results. `Row` is the caller's claim, and is not checked. */
export async function sql<Row = Record<string, unknown>>(query: string, options: ProjectOptions = {}): Promise<Row[]> {
  return (await (await import("./library/api/queries.ts")).sql(query, options)) as Row[];
}

/** Scores with their 95% intervals, by model, harness, run or any tag. */
export async function slice(options: SliceOptions = {}): Promise<SliceRow[]> {
  return (await import("./library/api/queries.ts")).slice(options);
}
