import { rowsWith } from "../../catalog/files/rows.ts";
import type { TaskFormat } from "../../catalog/tasks/format.ts";
import { checkKind } from "../../grade/checks/kind.ts";
import type { Benchmark } from "../benchmark.ts";
import { RESOLVED, SWE_BENCH } from "./names.ts";

const COLUMNS = ["instance_id", "problem_statement"];

/** A JSON, JSONL or Parquet file of SWE-bench instances. */
const tasks: TaskFormat = {
  async read(path) {
    const rows = await rowsWith(path, COLUMNS);
    return rows && (await import("./read-tasks.ts")).readTasks(path, rows);
  },
};

export const sweBench: Benchmark = {
  name: SWE_BENCH,
  tasks,
  checks: [
    checkKind({
      ...RESOLVED,
      needsSandbox: true,
      run: async ({ spec }, submission, services) =>
        (await import("./check.ts")).checkResolved(spec, submission, services),
    }),
  ],
  exporter: () => import("./export.ts"),
};
