import { matchNames } from "../catalog/filters.ts";
import { levelsOf } from "../catalog/tasks/tag-levels.ts";
import { LABELS, MEANINGS } from "../grade/attribution/labels.ts";
import { InputError } from "../support/errors.ts";
import { splitList } from "../support/split-list.ts";
import {
  allUnits,
  byKind,
  columnOf,
  type Dataset,
  entryOf,
  gradedIds,
  KINDS,
  type Kind,
  nameIds,
  STATUSES,
  type Units,
} from "./dataset.ts";
import { type Dimension, dimensionOf, groupUnits } from "./dimensions.ts";

/** Keeps the units that have any of these values (or globs) or, with `exclude`, none of them. */
export interface Filter {
  dimension: string;
  values: string[];
  exclude?: boolean;
}

/** Values that no unit need have, so that asking for one is no mistake. */
const ALWAYS_KNOWN = new Map<string, readonly string[]>([
  ["status", STATUSES],
  ["failure", Object.keys(MEANINGS)],
  ["failure_source", Object.keys(LABELS)],
]);

/** `KEY=VALUE` or `KEY!=VALUE`. */
export function parseFilter(text: string): Filter {
  const { key, not, value } = /^(?<key>[^=]*?)(?<not>!)?=(?<value>.*)$/s.exec(text)?.groups ?? {};
  if (!key?.trim() || !value?.trim()) {
    throw new InputError(`--where ${text}: expected KEY=VALUE, KEY=A,B or KEY!=VALUE, such as complexity=L3.`);
  }
  return { dimension: key.trim(), values: [value.trim()], exclude: Boolean(not) };
}

/**
 * The units that pass every filter. Unless `run` is among the filters or the dimensions in `by`, each model, harness
 * and task comes from a single run, so that nothing counts twice.
 */
export function selectUnits(dataset: Dataset, where: readonly Filter[] = [], by: readonly string[] = []): Units {
  const ofRun = (name: string) => dimensionOf(dataset, name).of === "run";
  const namesRuns = by.some(ofRun) || where.some((filter) => !filter.exclude && ofRun(filter.dimension));
  const runFilters = where.filter((filter) => ofRun(filter.dimension));
  const units = filterUnits(dataset, allUnits(dataset), runFilters);
  const otherFilters = where.filter((filter) => !runFilters.includes(filter));
  return filterUnits(dataset, namesRuns ? units : newestUnits(dataset, units), otherFilters);
}

export function filterUnits(dataset: Dataset, units: Units, where: readonly Filter[]): Units {
  return where.reduce((kept, filter) => {
    const dimension = dimensionOf(dataset, filter.dimension);
    const wanted = wantedValues(dimension, filter);
    const passes = dimension.valuesByKey.map(
      (values) => values.some((value) => value !== null && wanted.has(String(value))) !== Boolean(filter.exclude),
    );
    return kept.filter((unit) => passes[dimension.keys[unit] ?? 0]);
  }, units);
}

/** Tells whether a row of the store is of one of these units. */
export function unitMatcher(dataset: Dataset, units: Units) {
  const keyOf = (unit: number) => [
    entryOf(dataset, "task", unit).run,
    dataset.keys.repeat[unit],
    ...KINDS.map((kind) => entryOf(dataset, kind, unit).name),
  ];
  const selected = new Set(units.map((unit) => keyOf(unit).join("\n")));
  return (row: Record<Kind | "run", string> & { repeat: number }) =>
    selected.has([row.run, row.repeat, ...KINDS.map((kind) => row[kind])].join("\n"));
}

/** Only the tasks that every group has scored in full, and by the same grading. */
export function onSameTasks(dataset: Dataset, units: Units, dimensions: readonly Dimension[]): Units {
  const tasks = gradedIds(dataset, "task");
  const scores = columnOf(dataset, "score");
  const groups = groupUnits(units, dimensions);
  const groupsWithTask = new Int32Array(dataset.entries.task.length);
  for (const group of groups) {
    for (const task of new Set(group.units.map((unit) => tasks[unit] ?? 0))) {
      groupsWithTask[task] = (groupsWithTask[task] ?? 0) + 1;
    }
  }
  for (const unit of units) if (Number.isNaN(scores[unit])) groupsWithTask[tasks[unit] ?? 0] = 0;
  return units.filter((unit) => groupsWithTask[tasks[unit] ?? 0] === groups.length);
}

/** The runs that these units come from, and the names that those runs defined or graded in different ways. */
export function sourcesOf(dataset: Dataset, units: Units): { runs: string[]; redefined: string[] } {
  if (dataset.runs.length === 1) return { runs: dataset.runs, redefined: [] };
  const runs = new Set<string>();
  const redefined = KINDS.flatMap((kind) => {
    const used = new Uint8Array(dataset.entries[kind].length);
    const keys = dataset.keys[kind];
    for (const unit of units) used[keys[unit] ?? 0] = 1;
    const entries = dataset.entries[kind].filter((_, key) => used[key]);
    for (const { run } of entries) runs.add(run);
    return [...Map.groupBy(entries, ({ name }) => name)].flatMap(([name, versions]) => {
      const differIn = (field: "digest" | "grading") => versions.some((entry) => entry[field] !== versions[0]?.[field]);
      return [
        ...(differIn("digest") ? [`${kind} ${name}`] : []),
        ...(differIn("grading") ? [`the grading of ${name}`] : []),
      ];
    });
  });
  return { runs: dataset.runs.filter((run) => runs.has(run)), redefined };
}

/** From the newest run that has a score or an error for each model, harness and task, or else that planned them. */
function newestUnits(dataset: Dataset, units: Units): Units {
  if (dataset.runs.length === 1) return units;
  const { model, harness, task } = byKind((kind) => nameIds(dataset, kind));
  const { entries, keys, outcomes, runs } = dataset;
  const ages = entries.model.map(({ run }) => runs.indexOf(run));
  const bonuses = outcomes.map(({ status }) => (status === "pending" ? 0 : runs.length));
  const ageOf = (unit: number) => ages[keys.model[unit] ?? 0] ?? 0;
  const claimsByPair = new Map<number, Int32Array>();
  const claimsOf = (unit: number) => {
    const pair = (model[unit] ?? 0) * entries.harness.length + (harness[unit] ?? 0);
    const claims = claimsByPair.get(pair);
    if (claims) return claims;
    const first = new Int32Array(entries.task.length);
    claimsByPair.set(pair, first);
    return first;
  };
  for (const unit of units) {
    const claims = claimsOf(unit);
    const id = task[unit] ?? 0;
    claims[id] = Math.max(claims[id] ?? 0, ageOf(unit) + (bonuses[keys.outcome[unit] ?? 0] ?? 0));
  }
  return units.filter((unit) => ageOf(unit) === (claimsOf(unit)[task[unit] ?? 0] ?? 0) % runs.length);
}

export function wantedValues(
  dimension: Pick<Dimension, "name" | "isTag" | "valuesByKey">,
  filter: Filter,
): Set<string> {
  const values = [...new Set(dimension.valuesByKey.flat())].filter((value) => value !== null).map(String);
  const namesOf = dimension.isTag ? levelsOf : (value: string) => [value];
  const known = [...new Set([...values.flatMap(namesOf), ...(ALWAYS_KNOWN.get(dimension.name) ?? [])])].sort();
  const patterns = filter.values.flatMap((text) => (known.includes(text) ? text : splitList(text)));
  const wanted = new Set(patterns.flatMap((pattern) => matchNames(`--where ${filter.dimension}`, pattern, known)));
  return new Set(values.filter((value) => namesOf(value).some((name) => wanted.has(name))));
}
