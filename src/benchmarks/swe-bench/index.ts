import { rowsWith } from "../../catalog/files/rows.ts";
import type { TaskFormat } from "../../catalog/tasks/format.ts";

const COLUMNS = ["instance_id", "problem_statement"];

/** A JSON, JSONL or Parquet file of SWE-bench instances. */
export const sweBenchFormat: TaskFormat = {
  async read(path) {
    const rows = await rowsWith(path, COLUMNS);
    return rows && (await import("./read-tasks.ts")).readTasks(path, rows);
  },
};
