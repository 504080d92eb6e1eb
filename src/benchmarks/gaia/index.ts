import { readdirSync } from "node:fs";
import { join } from "node:path";
import { isFolder } from "../../catalog/files/definition-file.ts";
import { rowsWith } from "../../catalog/files/rows.ts";
import type { TaskFormat } from "../../catalog/tasks/format.ts";
import type { Benchmark } from "../benchmark.ts";
import { GAIA_ANSWER } from "./check.ts";

const COLUMNS = ["task_id", "question", "level"];

/** A metadata file of GAIA, or the folder of one split, whose other files are attachments or repeat its rows. */
const tasks: TaskFormat = {
  async read(path) {
    for (const source of isFolder(path) ? metadataIn(path) : [path]) {
      const rows = await rowsWith(source, COLUMNS);
      if (rows) return (await import("./read-tasks.ts")).readTasks(source, rows);
    }
  },
};

export const gaia: Benchmark = {
  name: "gaia",
  tasks,
  checks: [GAIA_ANSWER],
  measures: ["gaia_exact", "gaia_lenient"],
  isGated: true,
  exporter: () => import("./export.ts"),
};

/** The newer layout first. */
function metadataIn(folder: string): string[] {
  const names = readdirSync(folder);
  return [/^metadata\.parquet$/i, /^metadata\.jsonl$/i]
    .flatMap((pattern) => names.filter((name) => pattern.test(name)))
    .map((name) => join(folder, name));
}
