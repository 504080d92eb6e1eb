import { basename, dirname } from "node:path";
import { findFolder, isFolder } from "../../catalog/files/definition-file.ts";
import { sampleOf } from "../../catalog/files/sample.ts";
import type { TaskFormat } from "../../catalog/tasks/format.ts";
import type { Benchmark } from "../benchmark.ts";

/** A folder with task.md, or that file itself. Notes have that name too, but no front matter and no such neighbours. */
const tasks: TaskFormat = {
  async read(path) {
    const source = isFolder(path) ? findFolder(path, "task.md") : /^task\.md$/i.test(basename(path)) && path;
    if (!source || !/^\s*---\s*\n/.test(sampleOf(source))) return undefined;
    if (!["environment", "verifier"].some((name) => isFolder(findFolder(dirname(source), name)))) return undefined;
    return [(await import("./read-task.ts")).readBenchFlowTask(source)];
  },
};

export const benchflow: Benchmark = { name: "benchflow", tasks };
