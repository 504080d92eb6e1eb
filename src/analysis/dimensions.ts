import { TOP_LEVEL, topOf } from "../catalog/tasks/tag-levels.ts";
import { InputError } from "../support/errors.ts";
import { didYouMean } from "../support/suggest.ts";
import { at, type Dataset, KINDS, type Kind, OUTCOME_FIELDS, type Units } from "./dataset.ts";

/** Null stands for a tag that is not set. */
export type Value = string | number | null;

export interface Dimension {
  name: string;
  /** What it describes. */
  of: Kind | "run" | "repeat" | "outcome";
  isTag: boolean;
  /** A unit's values are `valuesByKey[keys[unit]]`. A tag may have several. */
  keys: Int32Array;
  valuesByKey: Value[][];
}

export interface Group {
  values: Value[];
  units: Units;
}

const BUILT_IN = ["run", ...KINDS, "repeat", ...OUTCOME_FIELDS];

/** Every tag, by its key alone unless that would be ambiguous. */
export function tagNames(dataset: Dataset, kinds: readonly Kind[] = KINDS): string[] {
  const tags = tagsIn(dataset);
  const isTaken = (key: string) => BUILT_IN.includes(key) || tags.filter((tag) => tag.key === key).length > 1;
  return tags
    .filter(({ kind }) => kinds.includes(kind))
    .map(({ kind, key }) => (isTaken(key) ? `${kind}.${key}` : key));
}

export function dimensionOf(dataset: Dataset, typed: string): Dimension {
  const builtIn = matching(typed, BUILT_IN)[0];
  if (builtIn) return builtInDimension(dataset, builtIn);

  const topLevel = typed.endsWith(TOP_LEVEL);
  const wanted = topLevel ? typed.slice(0, -TOP_LEVEL.length) : typed;
  const tags = tagsIn(dataset);
  const spellings = matching(wanted, [...tags.map(({ key }) => key), ...tags.map(qualified)]);
  const [tag, ...others] = tags.filter((tag) => spellings.includes(tag.key) || spellings.includes(qualified(tag)));
  if (!tag) {
    throw new InputError(`"${wanted}" is not a dimension. ${didYouMean(wanted, [...BUILT_IN, ...tagNames(dataset)])}`);
  }
  if (others.length > 0) {
    throw new InputError(`The tag "${wanted}" is ambiguous. Write ${[tag, ...others].map(qualified).join(" or ")}.`);
  }
  const valuesByKey = dataset.entries[tag.kind].map(({ tags }): Value[] => {
    const values = (Object.hasOwn(tags, tag.key) && tags[tag.key]) || [];
    if (values.length === 0) return [null];
    return topLevel ? [...new Set(values.map(topOf))] : values;
  });
  return { name: typed, of: tag.kind, isTag: true, keys: dataset.keys[tag.kind], valuesByKey };
}

/** The exact spelling if it is known, or else those that differ only in case. */
export function matching(typed: string, known: readonly string[]): string[] {
  return known.includes(typed) ? [typed] : known.filter((name) => name.toLowerCase() === typed.toLowerCase());
}

/** A unit with several values of a tag is in the group of each. */
export function groupUnits(units: Units, dimensions: readonly Dimension[]): Group[] {
  let groups: Group[] = [{ values: [], units }];
  for (const { keys, valuesByKey } of dimensions) {
    const distinct = [...new Set(valuesByKey.flat())].sort(compareValues);
    const ids = new Map(distinct.map((value, id) => [value, id]));
    const idsByKey = valuesByKey.map((values) => values.map((value) => ids.get(value) ?? 0));
    const parts = distinct.map((): number[] => []);
    groups = groups.flatMap((group) => {
      const seen: number[] = [];
      for (const unit of group.units) {
        for (const id of idsByKey[keys[unit] ?? 0] ?? []) if (parts[id]?.push(unit) === 1) seen.push(id);
      }
      return seen
        .sort((a, b) => a - b)
        .map((id) => {
          const units = at(parts, id);
          parts[id] = [];
          return { values: [...group.values, at(distinct, id)], units };
        });
    });
  }
  return groups;
}

export function groupBy(dataset: Dataset, units: Units, names: readonly string[]): Group[] {
  return groupUnits(
    units,
    names.map((name) => dimensionOf(dataset, name)),
  );
}

/** One group for each value of each task tag, and for each top level that has several values under it. */
export function groupByTaskTags(dataset: Dataset, units: Units): { tag: string; units: Units }[] {
  return tagNames(dataset, ["task"]).flatMap((name) => {
    const [tops = [], exact = []] = [name + TOP_LEVEL, name].map((typed) =>
      groupBy(dataset, units, [typed]).filter(({ values }) => values[0] !== null),
    );
    const under = Map.groupBy(exact, ({ values }) => topOf(String(values[0])));
    const tagged = (group: Group) => ({ tag: `${name}=${group.values[0]}`, units: group.units });
    return tops.flatMap((top) => {
      const parts = under.get(String(top.values[0])) ?? [];
      return (parts.length > 1 ? [top, ...parts.filter(({ values }) => values[0] !== top.values[0])] : parts).map(
        tagged,
      );
    });
  });
}

/** Tags that are not set come last. */
export function compareValues(a: Value, b: Value): number {
  if (a === b) return 0;
  return a === null || (b !== null && a > b) ? 1 : -1;
}

function builtInDimension({ entries, keys, outcomes }: Dataset, name: string): Dimension {
  const single = (of: Dimension["of"], keys: Int32Array, values: Value[]) => ({
    name,
    of,
    isTag: false,
    keys,
    valuesByKey: values.map((value) => [value]),
  });
  const pick = <Item>(items: Item[], field: keyof Item) => items.map((item) => item[field]?.toString() ?? null);
  if (name === "run") return single(name, keys.model, pick(entries.model, "run"));
  const field = OUTCOME_FIELDS.find((field) => field === name);
  if (field) return single("outcome", keys.outcome, pick(outcomes, field));
  if (name === "repeat") {
    const highest = keys.repeat.reduce((a, b) => Math.max(a, b), 0);
    return single(name, keys.repeat, [null, ...Array.from({ length: highest }, (_, index) => index + 1)]);
  }
  const kind = name as Kind;
  return single(kind, keys[kind], pick(entries[kind], "name"));
}

function tagsIn({ entries }: Dataset) {
  return KINDS.flatMap((kind) =>
    [...new Set(entries[kind].flatMap(({ tags }) => Object.keys(tags)))].sort().map((key) => ({ kind, key })),
  );
}

function qualified({ kind, key }: { kind: Kind; key: string }): string {
  return `${kind}.${key}`;
}
