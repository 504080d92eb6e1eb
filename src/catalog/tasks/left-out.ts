/** What a set from elsewhere holds beside its tasks. Each such thing is left out by name, so that the rest can run. */
import { basename, dirname, relative, resolve, sep } from "node:path";
import { findFolder, isFolder } from "../files/definition-file.ts";
import { isKeptIn } from "../files/own-folder.ts";
import { sampleOf } from "../files/sample.ts";
import { blankTask } from "./format.ts";
import { taskFileAt } from "./native.ts";
import type { Task } from "./task.ts";

const UNREADABLE = "unreadable";
const TEMPLATE_FOLDER = /^_*(task[-_])?templates?$/i;
const PLACEHOLDER = /\{ ?\w+ ?\}/;
const OWN_KEYS = /^(prompt|steps|checks|origin) *:/m;

/** Whether the user can be asked to mend it: it is in the project's tasks/, or in the project and in our own format. */
export function isUsersTask(project: string, path: string): boolean {
  if (isKeptIn(project, basename(findFolder(project, "tasks")), path)) return true;
  const file = isKeptIn(project, "", path) && taskFileAt(path);
  return Boolean(file && OWN_KEYS.test(sampleOf(file)));
}

export function isTemplateFolder(path: string): boolean {
  return TEMPLATE_FOLDER.test(basename(path));
}

/** Stands for a folder or file that could not be read. Its id is its path in the set. */
export function unreadableTask(root: string, path: string, problem: string): Task {
  const [first = ""] = problem.split("\n");
  const inside = `${isFolder(path) ? path : dirname(path)}${sep}`;
  const fault = first.replace(`${path}: `, "").replace(inside, "");
  const refusal = isTemplateFolder(path) ? `it is an unfilled template: ${fault}` : fault;
  return { ...blankTask({ id: relative(root, path), source: path, format: UNREADABLE, tags: {} }), refusal };
}

export function isUnreadable({ format }: Task): boolean {
  return format === UNREADABLE;
}

/** Leaves out templates, and folders of one name, between which only the user can choose. */
export function withoutLookalikes(root: string, project: string, tasks: readonly Task[]): Task[] {
  const placeOf = ({ source }: Task) => relative(root, dirname(source));
  const leftOut = (task: Task, refusal?: string): Task => ({ ...task, id: placeOf(task), refusal });
  const isStrangers = (task: Task) =>
    task.id === basename(resolve(dirname(task.source))) && placeOf(task) !== "" && !isUsersTask(project, task.source);
  const isTemplate = (task: Task) =>
    isTemplateFolder(task.id) || (PLACEHOLDER.test(task.prompt) && placeOf(task).split(sep).some(isTemplateFolder));

  const marked = tasks.map((task) =>
    isTemplate(task) && isStrangers(task)
      ? leftOut(task, "it is a template. To run it all the same, name its folder with --tasks.")
      : task,
  );
  const byId = Map.groupBy(marked, ({ id }) => id);
  return marked.map((task) => {
    const namesakes = byId.get(task.id) ?? [];
    if (namesakes.length < 2 || !isStrangers(task)) return task;
    if (task.refusal) return leftOut(task, task.refusal);
    const rival = namesakes.find((other) => other !== task && !other.refusal);
    return rival ? leftOut(task, `${placeOf(rival)} has the same name. Name the folder of one with --tasks.`) : task;
  });
}
