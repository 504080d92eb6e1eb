import type { TaskFormat } from "./format.ts";
import { rowsWith } from "./rows.ts";

const COLUMNS = ["instance_id", "problem_statement"];

/** A JSON, JSONL or Parquet file of SWE-bench instances. */
export const sweBenchFormat: TaskFormat = {
  async read(path) {
    const rows = await rowsWith(path, COLUMNS);
    return rows && (await import("./swe-bench/read-tasks.ts")).readTasks(path, rows);
  },
};
