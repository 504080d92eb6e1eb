import picomatch from "picomatch";
import { InputError } from "../support/errors.ts";
import { splitList } from "../support/split-list.ts";
import { didYouMean } from "../support/suggest.ts";
import { levelsOf } from "./tasks/tag-levels.ts";
import type { Tags } from "./yaml/fields.ts";

/** Which part of a project to run. What is left out means the project's defaults. */
export interface Selection {
  /** Names or globs. */
  models?: string[];
  harnesses?: string[];
  /** Paths, or the ids or globs of the project's own tasks. */
  tasks?: string[];
  /** `KEY=VALUE` conditions on tags. */
  where?: string[];
  repeats?: number;
  /** Instead of the `judge` of models.yaml. False leaves judges out. */
  judge?: string[] | false;
}

/** Those of `names` that a name or glob picks. A name as written wins over other letter case. */
export function namesMatching(pattern: string, names: readonly string[]): string[] {
  return names.includes(pattern) ? [pattern] : names.filter(globMatcher(pattern));
}

/** The same, where it must pick some. */
export function matchNames(flag: string, pattern: string, names: readonly string[]): string[] {
  const matches = namesMatching(pattern, names);
  if (matches.length > 0) return matches;
  throw new InputError(`${flag}: nothing matches "${pattern}". ${didYouMean(pattern, names)}`);
}

/** The items that any of the names or globs picks, each once. */
export function pick<Item>(flag: string, patterns: readonly string[], items: ReadonlyMap<string, Item>): Item[] {
  const names = new Set(
    patterns.flatMap((pattern) => (items.has(pattern) ? pattern : matchNames(flag, pattern, [...items.keys()]))),
  );
  return [...names].flatMap((name) => items.get(name) ?? []);
}

interface Axes<Model, Harness, Task> {
  model: Model[];
  harness: Harness[];
  task: Task[];
}

type Tagged = { tags: Tags; id?: string };

/**
 * Keeps what has each tag. `KEY=A,B` takes either value, `top` also takes `top/sub`, and `model.KEY` says whose tag is
 * meant.
 */
export function filterByTags<Model extends Tagged, Harness extends Tagged, Task extends Tagged>(
  conditions: readonly string[],
  all: Axes<Model, Harness, Task>,
): Axes<Model, Harness, Task> {
  let kept = all;
  for (const condition of conditions) {
    const { axis, key, values } = parseCondition(condition, all);
    const known = [...new Set(all[axis].flatMap((item) => tagValues(item, key)))];
    const wanted = new Set(values.flatMap((value) => matchNames(`--where ${key}`, value, known)));
    kept = {
      ...kept,
      [axis]: kept[axis].filter((item) => tagValues(item, key).some((value) => wanted.has(value))),
    };
    if (kept[axis].length === 0)
      throw new InputError(`--where ${condition}: no ${axis} meets every filter. Drop one of them.`);
  }
  return kept;
}

function parseCondition(condition: string, all: Axes<Tagged, Tagged, Tagged>) {
  const [, owner, key, values] = /^(?:(model|harness|task)\.)?([^=]+?)\s*=(.+)$/.exec(condition.trim()) ?? [];
  if (!key || !values) throw new InputError(`--where ${condition}: expected KEY=VALUE, such as complexity=L1.`);
  const candidates = (["task", "model", "harness"] as const).filter((axis) => !owner || axis === owner);
  const [axis, rival] = candidates.filter((name) => all[name].some((item) => tagValues(item, key).length > 0));
  if (!axis) {
    const keys = new Set(candidates.flatMap((name) => all[name].flatMap(({ tags }) => Object.keys(tags))));
    throw new InputError(`--where ${condition}: nothing has the tag "${key}". ${didYouMean(key, [...keys])}`);
  }
  if (rival) throw new InputError(`--where ${condition}: say whose tag you mean, ${axis}.${key} or ${rival}.${key}.`);
  return { axis, key, values: splitList(values) };
}

/** A tag's values, each with the levels above it. A task's id counts as its tag `task`, to pick from a file of many. */
function tagValues({ tags, id }: Tagged, key: string): string[] {
  if (key.toLowerCase() === "task") return id === undefined ? [] : [id];
  const values = Object.entries(tags).flatMap(([name, list]) => (name.toLowerCase() === key.toLowerCase() ? list : []));
  return values.flatMap(levelsOf);
}

function globMatcher(pattern: string): (name: string) => boolean {
  // Names are not paths, so `*` crosses their slashes.
  const isMatch = picomatch(pattern, { nocase: true, bash: true, dot: true });
  return (name) => isMatch(name);
}
