import { readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { findFolder, isFolder } from "../../catalog/files/definition-file.ts";
import type { TaskFormat } from "../../catalog/tasks/format.ts";
import type { Benchmark } from "../benchmark.ts";
import { isTaskDocument } from "./document.ts";

/** The folders beside `tasks/` that hold what tasks start with. */
const DATA_FOLDERS = ["assets", "workspace", "skills"];

/** A Markdown task of PawBench, PinchBench, QwenClawBench or WildClawBench. */
const tasks: TaskFormat = {
  async read(path) {
    if (!isTaskDocument(path)) return undefined;
    const { readTask } = await import("./read-task.ts");
    return [readTask(path)];
  },
  isData: (path) => DATA_FOLDERS.includes(basename(path)) && holdsTasks(findFolder(dirname(path), "tasks"), 2),
};

export const pawbench: Benchmark = {
  name: "pawbench",
  tasks,
  exporter: () => import("./export.ts"),
  submissions: () => import("./submissions.ts"),
};

function holdsTasks(folder: string, depth: number): boolean {
  if (depth === 0 || !isFolder(folder)) return false;
  return readdirSync(folder).some(
    (name) => isTaskDocument(join(folder, name)) || holdsTasks(join(folder, name), depth - 1),
  );
}
