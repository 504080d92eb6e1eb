import { existsSync } from "node:fs";
import { basename, dirname } from "node:path";
import { findFolder, isFolder } from "../../catalog/files/definition-file.ts";
import type { TaskFormat } from "../../catalog/tasks/format.ts";
import type { Benchmark } from "../benchmark.ts";

/** A folder with task.toml, as in Harbor and Terminal-Bench 2, or that file itself. */
const tasks: TaskFormat = {
  async read(path) {
    const source = isFolder(path) ? findFolder(path, "task.toml") : /^task\.toml$/i.test(basename(path)) && path;
    if (!source || !existsSync(source)) return undefined;
    const parts = ["instruction.md", "steps", "environment", "tests"];
    if (!parts.some((name) => existsSync(findFolder(dirname(source), name)))) return undefined;
    return [(await import("./read-task.ts")).readHarborTask(source)];
  },
};

export const harbor: Benchmark = { name: "harbor", tasks };
