import { existsSync, lstatSync, readdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "../errors.ts";
import { isFolder } from "./definition-file.ts";
import { unlessBuildIsPrivileged } from "./dockerfile.ts";
import { forgeFormat } from "./formats/forge.ts";
import type { TaskFormat } from "./formats/format.ts";
import { gaiaFormat } from "./formats/gaia.ts";
import { harborFormat, terminalBenchFormat } from "./formats/harbor.ts";
import { nativeFormat } from "./formats/native.ts";
import { pawbenchFormat } from "./formats/pawbench.ts";
import { sweBenchFormat } from "./formats/swe-bench.ts";
import { variantFormat } from "./formats/variant.ts";
import { webarenaFormat } from "./formats/webarena.ts";
import { requireWithin } from "./links.ts";
import { Problems } from "./problems.ts";
import { markingOwnBuilds } from "./provenance.ts";
import type { Task } from "./task.ts";
import { requireFewTasks, requireWithinLimits } from "./task-limits.ts";

const FORMATS: TaskFormat[] = [
  terminalBenchFormat,
  nativeFormat,
  pawbenchFormat,
  gaiaFormat,
  forgeFormat,
  harborFormat,
  sweBenchFormat,
  webarenaFormat,
].map(markingOwnBuilds);

const TASK_PARTS = ["workspace", "solution", "grader"];
const NEVER_HOLDS_TASKS = /^(\.|node_modules$|__MACOSX$)/;
const LINK_REMEDY = "Copy what it leads to, or name that with --tasks.";

/**
 * Every task at or below a path, in any format, in the order of their file names. A link may lead within it or the
 * project, except that those directly in the project's own folder of tasks are the user's.
 */
export async function findTasks(root: string, { isProjects = false, project = "." } = {}): Promise<Task[]> {
  const problems = new Problems();
  const formats = [variantFormat(FORMATS), ...FORMATS];
  const visited = new Set<string>();

  const visit = async (path: string, within?: string): Promise<Task[]> => {
    // Links may lead in a circle.
    if (!existsSync(path) || visited.has(realpathSync.native(path))) return [];
    const real = realpathSync.native(path);
    const boundary = within ?? real;
    visited.add(real);
    try {
      if (path !== root && FORMATS.some((format) => format.isData?.(path))) return [];
      if (isFolder(path)) requireWithin(boundary, path, project, LINK_REMEDY);
      for (const format of formats) {
        const tasks = await format.read(path, project);
        if (!tasks) continue;
        for (const source of new Set(tasks.map(({ source }) => source)))
          requireWithin(boundary, source, project, LINK_REMEDY);
        for (const task of tasks) requireWithinLimits(task);
        return tasks.map(unlessBuildIsPrivileged);
      }
    } catch (error) {
      problems.add(error);
      return [];
    }
    const names = isFolder(path) ? readdirSync(path).filter((name) => !NEVER_HOLDS_TASKS.test(name)) : [];
    const found: Task[][] = [];
    for (const name of names.sort()) {
      const child = join(path, name);
      const isUsersLink = isProjects && path === root && lstatSync(child).isSymbolicLink();
      found.push(await visit(child, isUsersLink ? undefined : boundary));
    }
    if (
      found.every((tasks) => tasks.length === 0) &&
      path !== root &&
      TASK_PARTS.some((name) => names.includes(name))
    ) {
      problems.add(new InputError(`${path}: looks like a task but has no task.yaml. Add one, or correct its name.`));
    }
    return found.flat();
  };

  const tasks = await visit(root);
  problems.throwIfAny();
  requireFewTasks(root, tasks.length);
  return tasks;
}

/** Drops a task that was reached twice, and refuses two different tasks with one id. */
export function distinctTasks(tasks: readonly Task[]): Task[] {
  const problems = new Problems();
  const byId = new Map<string, Task>();
  for (const task of tasks) {
    const first = byId.get(task.id);
    if (!first) byId.set(task.id, task);
    else if (realpathSync(first.source) !== realpathSync(task.source)) {
      problems.add(
        new InputError(`${task.source}:1: the id "${task.id}" is already used by ${first.source}. Rename one of them.`),
      );
    }
  }
  problems.throwIfAny();
  return [...byId.values()];
}
