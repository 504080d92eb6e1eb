import { existsSync, lstatSync, readdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { BENCHMARKS } from "../../benchmarks/index.ts";
import { InputError, messageOf } from "../../support/errors.ts";
import { isFolder } from "../files/definition-file.ts";
import { requireWithin } from "../files/own-folder.ts";
import { asInputError, Problems } from "../problems.ts";
import { unlessBuildIsPrivileged } from "./dockerfile.ts";
import { isTemplateFolder, isUnreadable, isUsersTask, unreadableTask, withoutLookalikes } from "./left-out.ts";
import { requireFewTasks, requireWithinLimits } from "./limits.ts";
import { nativeFormat } from "./native.ts";
import { markingOwnBuilds } from "./provenance.ts";
import type { Task } from "./task.ts";
import { variantFormat } from "./variant.ts";

const { before = [], after = [] } = Object.groupBy(
  BENCHMARKS.map(({ tasks }) => tasks),
  ({ usesTaskYaml }) => (usesTaskYaml ? "before" : "after"),
);
const FORMATS = [...before, nativeFormat, ...after].map(markingOwnBuilds);

const TASK_PARTS = ["workspace", "solution", "grader"];
const NEVER_HOLDS_TASKS = /^(\.|node_modules$|__MACOSX$)/;
const LINK_REMEDY = "Copy what it leads to, or name that with --tasks.";

/**
 * Every task at or below a path, in any format, in the order of their file names. A link may lead within it or the
 * project, except that those directly in the project's own folder of tasks are the user's. What cannot be read is an error
 * if it is the user's or all there is, and is otherwise given as a refused task.
 */
export async function findTasks(root: string, { isProjects = false, project = "." } = {}): Promise<Task[]> {
  const problems = new Problems();
  const formats = [variantFormat(FORMATS), ...FORMATS];
  const visited = new Set<string>();
  let isMendable = false;
  const unreadable = (path: string, error: unknown): Task[] => {
    problems.add(error);
    isMendable ||= !isTemplateFolder(path) && isUsersTask(project, path);
    return [unreadableTask(root, path, messageOf(asInputError(error)))];
  };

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
      return unreadable(path, error);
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
      const problem = `${path}: looks like a task but has no task.yaml. Add one, or correct its name.`;
      return unreadable(path, new InputError(problem));
    }
    return found.flat();
  };

  const tasks = await visit(root);
  if (isMendable || tasks.every(isUnreadable)) problems.throwIfAny();
  requireFewTasks(root, tasks.length);
  return withoutLookalikes(root, project, tasks);
}

/** Drops a task that was reached twice, and refuses two different tasks with one id. */
export function distinctTasks(tasks: readonly Task[]): Task[] {
  const problems = new Problems();
  const byId = new Map<string, Task>();
  for (const task of tasks) {
    const first = byId.get(task.id);
    if (!first) byId.set(task.id, task);
    else if (realpathSync(first.source) === realpathSync(task.source)) continue;
    else if (first.refusal || task.refusal) {
      // Two sets may each leave out a "template", and what cannot run needs no short name.
      const [kept, refused] = task.refusal ? [first, task] : [task, first];
      const id = `${refused.source}:${refused.id}`;
      byId.set(kept.id, kept).set(id, { ...refused, id });
    } else {
      problems.add(
        new InputError(`${task.source}:1: the id "${task.id}" is already used by ${first.source}. Rename one of them.`),
      );
    }
  }
  problems.throwIfAny();
  return [...byId.values()];
}
