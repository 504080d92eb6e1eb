import { join } from "node:path";
import { isFolder } from "../../catalog/files/definition-file.ts";
import { rowsWith } from "../../catalog/files/rows.ts";
import type { TaskFormat } from "../../catalog/tasks/format.ts";
import { checkKind } from "../../grade/checks/kind.ts";
import type { Benchmark } from "../benchmark.ts";
import { EVALUATORS } from "./expected.ts";

const COLUMNS = ["task_id", "intent", "start_url", "eval"];

/** WebArena's own script writes the first from the second, with the user's addresses, and then a file for each task. */
const WHOLE_SETS = ["test.json", "test.raw.json"];

/** A file of WebArena tasks, or the folder `config_files`, which holds each task several times. */
const tasks: TaskFormat = {
  async read(path, project) {
    for (const source of isFolder(path) ? WHOLE_SETS.map((name) => join(path, name)) : [path]) {
      const rows = await rowsWith(source, COLUMNS);
      if (rows) return (await import("./read-tasks.ts")).readTasks(source, rows, project);
    }
  },
};

export const webarena: Benchmark = {
  name: "webarena",
  tasks,
  checks: [
    checkKind({
      ...EVALUATORS,
      run: async ({ spec }, submission) => (await import("./check.ts")).checkWebarena(spec, submission),
    }),
  ],
};
