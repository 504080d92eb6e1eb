import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { findFolder, findYaml, isFolder } from "../../catalog/files/definition-file.ts";
import type { TaskFormat } from "../../catalog/tasks/format.ts";

/** A folder with task.toml, as in Harbor and Terminal-Bench 2, or that file itself. */
export const harborFormat: TaskFormat = {
  async read(path) {
    const source = isFolder(path) ? findFolder(path, "task.toml") : /^task\.toml$/i.test(basename(path)) && path;
    if (!source || !existsSync(source)) return undefined;
    const parts = ["instruction.md", "steps", "environment", "tests"];
    if (!parts.some((name) => existsSync(findFolder(dirname(source), name)))) return undefined;
    return [(await import("./read-task.ts")).readHarborTask(source)];
  },
};

/** The first Terminal-Bench also calls its file task.yaml, but has run-tests.sh beside it. */
export const terminalBenchFormat: TaskFormat = {
  async read(path) {
    const folder = /^task\.ya?ml$/i.test(basename(path)) ? dirname(path) : path;
    const source = existsSync(join(folder, "run-tests.sh")) && findYaml(folder, "task");
    return source ? (await import("../terminal-bench/read-task.ts")).readTerminalBenchTask(source) : undefined;
  },
};
