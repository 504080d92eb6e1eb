import { existsSync, globSync } from "node:fs";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { InputError, RefusedError } from "../support/errors.ts";
import { assetPath } from "../support/paths.ts";
import { splitList } from "../support/split-list.ts";
import { findFolder, findYaml, isFolder } from "./files/definition-file.ts";
import { describeWrongFolder } from "./files/wrong-folder.ts";
import { filterByTags, namesMatching, pick, type Selection } from "./filters.ts";
import { loadHarnesses } from "./harnesses/find-harnesses.ts";
import type { Harness } from "./harnesses/harness.ts";
import {
  adviceOnModel,
  type Model,
  type ModelCatalog,
  modelOfName,
  type RemoteModel,
  readModels,
  withEntries,
} from "./models/model.ts";
import { allOrProblems } from "./problems.ts";
import { distinctTasks, findTasks } from "./tasks/find-tasks.ts";
import { isGitAddress, tasksFromGit } from "./tasks/git-tasks.ts";
import { isUnreadable } from "./tasks/left-out.ts";
import type { Task } from "./tasks/task.ts";

/** In a path of tasks, it stands for the folder of those that ship with matrix. */
const BUNDLED = /^@bundled(?=\/|$)/;

export interface Catalog extends ModelCatalog {
  harnesses: Harness[];
  tasks: Task[];
  /** Selected, but left out for their `refusal`. */
  refused: Task[];
}

/** Reads and validates all that a selection picks from a project folder. */
export async function loadCatalog(project: string, selection: Selection): Promise<Catalog> {
  const wrongFolder = !selection.tasks && !selection.harnesses && describeWrongFolder(project);
  if (wrongFolder) throw new InputError(wrongFolder);
  const [modelCatalog, harnesses, tasks] = await allOrProblems([
    Promise.try(loadModels, project, selection),
    Promise.try(loadHarnesses, project, selection.harnesses),
    loadTasks(project, selection.tasks),
  ]);
  const kept = filterByTags(selection.where ?? [], { model: modelCatalog.models, harness: harnesses, task: tasks });
  // No filter can tell whether it was meant, as its tags are unknown.
  const selected = new Set([...kept.task, ...tasks.filter(isUnreadable)]);
  return { ...modelCatalog, models: kept.model, harnesses: kept.harness, ...splitByRefusal([...selected]) };
}

export function splitByRefusal(all: readonly Task[]): Pick<Catalog, "tasks" | "refused"> {
  const { tasks, refused = [] } = Object.groupBy(all, ({ refusal }) => (refusal ? "refused" : "tasks"));
  if (!tasks) throw new RefusedError(describeRefusals(refused));
  return { tasks, refused };
}

export function describeRefusals(tasks: readonly Task[]): string {
  const lines = Map.groupBy(tasks, ({ source, refusal }) => `${source}\n${refusal}`)
    .values()
    .map((group) => {
      const { source: path, address: source = path, refusal } = group[0] as Task;
      const ids = group.map(({ id }) => `"${id}"`).join(", ");
      return group.length === 1
        ? `${source}: the task ${ids} is left out: ${refusal}`
        : `${source}: each of these ${group.length} tasks is left out: ${refusal}\n  ${ids}`;
    });
  return [...lines].join("\n");
}

/** A project with no models.yaml gets the shipped one, whose defaults are scripted and free. All of it is picked. */
export function loadEntries(project: string, judge?: Selection["judge"]): ModelCatalog {
  const catalog = readModels(findYaml(project, "models") ?? assetPath("models.yaml"));
  if (!judge) return catalog;
  const real = catalog.entries.filter((model) => model.api !== "scripted");
  const judges = pickModels("--judge", judge, real);
  return { ...catalog, judges, entries: withEntries(catalog.entries, judges) };
}

export function loadModels(project: string, selection: Pick<Selection, "models" | "judge">): ModelCatalog {
  const catalog = loadEntries(project, selection.judge);
  const models = selection.models
    ? pickModels("--models", selection.models, catalog.models)
    : catalog.models.filter((model) => model.default);
  if (models.length === 0) {
    throw catalog.file.errorAt(["models"], "none runs by default. Add one, or name one with --models.");
  }
  return { ...catalog, models, entries: withEntries(catalog.entries, models) };
}

/** Entries by name or glob, and words. A glob picks no word, so that it cannot buy a provider's whole range. */
function pickModels<Entry extends Model>(flag: string, patterns: readonly string[], entries: readonly Entry[]) {
  const picked = patterns.flatMap((pattern): (Entry | RemoteModel)[] => {
    const names = namesMatching(
      pattern,
      entries.map(({ name }) => name),
    );
    if (names.length > 0) return entries.filter(({ name }) => names.includes(name));
    const word = modelOfName(pattern);
    if (word) return [word];
    throw new InputError(`${flag}: nothing matches "${pattern}". ${adviceOnModel(pattern, entries)}`);
  });
  return withEntries([], picked);
}

export async function loadTasks(project: string, patterns?: readonly string[]): Promise<Task[]> {
  const folder = findFolder(project, "tasks");
  if (!patterns) return distinctTasks(await tasksAt(folder, folder));

  let own: Map<string, Task> | undefined;
  const found: Task[][] = [];
  // A comma separates ids, but may also be part of a path or an address.
  for (const pattern of patterns.flatMap((list) =>
    isGitAddress(list) || pathsMatching(project, list).length > 0 ? list : splitList(list),
  )) {
    const paths = pathsMatching(project, pattern);
    for (const path of paths) found.push(await tasksAt(path, folder));
    if (paths.length > 0) continue;
    if (isGitAddress(pattern)) {
      found.push(await tasksFromGit(pattern, project));
      continue;
    }
    if (!isFolder(folder) || /^[./]/.test(pattern) || BUNDLED.test(pattern)) {
      throw new InputError(`--tasks: there is no file or folder at ${pattern}. Check the path.`);
    }
    own ??= new Map(distinctTasks(await tasksAt(folder, folder)).map((task) => [task.id, task]));
    found.push(pick("--tasks", [pattern], own));
  }
  return distinctTasks(found.flat());
}

/** A glob is over paths only if it has a slash; otherwise it is over ids. */
function pathsMatching(project: string, pattern: string): string[] {
  const typed = pattern.replace(BUNDLED, () => assetPath("tasks"));
  const path = isAbsolute(typed) ? typed : join(project, typed);
  if (existsSync(path)) return [path];
  return pattern.includes("/") ? globSync(path).sort() : [];
}

async function tasksAt(path: string, ownFolder: string): Promise<Task[]> {
  const tasks = await findTasks(path, {
    isProjects: resolve(path) === resolve(ownFolder),
    project: dirname(ownFolder),
  });
  if (tasks.length > 0) return tasks;
  throw new InputError(
    `${resolve(path)}: holds no task. Add <id>/task.yaml there, or give --tasks another folder or @bundled.`,
  );
}
