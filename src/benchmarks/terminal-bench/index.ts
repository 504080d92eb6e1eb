import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { findYaml } from "../../catalog/files/definition-file.ts";
import type { TaskFormat } from "../../catalog/tasks/format.ts";
import type { Benchmark } from "../benchmark.ts";

/** The first Terminal-Bench also calls its file task.yaml, but has run-tests.sh beside it. */
const tasks: TaskFormat = {
  usesTaskYaml: true,
  async read(path) {
    const folder = /^task\.ya?ml$/i.test(basename(path)) ? dirname(path) : path;
    const source = existsSync(join(folder, "run-tests.sh")) && findYaml(folder, "task");
    return source ? (await import("./read-task.ts")).readTerminalBenchTask(source) : undefined;
  },
};

export const terminalBench: Benchmark = { name: "terminal-bench", tasks };
