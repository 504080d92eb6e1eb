import type { Tags } from "../catalog/yaml/fields.ts";
import { remembered } from "../support/remembered.ts";

export const KINDS = ["model", "harness", "task"] as const;
export type Kind = (typeof KINDS)[number];
export const STATUSES = ["scored", "error", "pending"] as const;
export const OUTCOME_FIELDS = ["status", "cause", "failure", "failure_source", "restarted", "lost"] as const;
export type Status = (typeof STATUSES)[number];

/** A model, harness or task as one run knew it. */
export interface Entry {
  name: string;
  digest: string;
  tags: Tags;
  scripted?: boolean;
  /** Equal for the runs that grade a task alike. It stands in for the digest, from which a site's reader could guess an answer. */
  grading?: number;
}

export interface Outcome {
  status: Status;
  cause: string | null;
  /** Why it did not pass, and who says so. */
  failure?: string | null;
  failure_source?: string | null;
  /** Whether its agent had to start afresh. */
  restarted?: boolean;
  /** The kinds of thing that its model went without, between commas. */
  lost?: string | null;
}

/** Every planned unit of some runs, by column, so that a million of them are quick to load and to group. */
export interface Dataset {
  /** Oldest first. */
  runs: string[];
  entries: Record<Kind, (Entry & { run: string })[]>;
  outcomes: Outcome[];
  /** For each unit, its repeat and its places in `entries` and `outcomes`. */
  keys: Record<Kind | "outcome" | "repeat", Int32Array>;
  /** For each unit, `score` and whatever else was loaded. NaN where unknown, and for a unit that is not scored. */
  values: Record<string, Float64Array>;
}

/** Positions in a dataset's columns. */
export type Units = readonly number[];

/** One run as plain JSON, for a baseline's file or a browser. */
export interface RunResults {
  run: string;
  entries: Record<Kind, Entry[]>;
  units: UnitRow[];
}

export interface UnitRow extends Record<Kind, string>, Outcome {
  repeat: number;
  values: Record<string, number>;
}

export function byKind<Value>(valueFor: (kind: Kind) => Value): Record<Kind, Value> {
  return { model: valueFor("model"), harness: valueFor("harness"), task: valueFor("task") };
}

export function at<Item>(items: ArrayLike<Item>, index: number): Item {
  const item = items[index];
  if (item === undefined) throw new RangeError(`Nothing is at position ${index} of ${items.length}.`);
  return item;
}

export function allUnits(dataset: Dataset): Units {
  const units: number[] = new Array(dataset.keys.task.length);
  for (let unit = 0; unit < units.length; unit++) units[unit] = unit;
  return units;
}

export function entryOf(dataset: Dataset, kind: Kind, unit: number) {
  return at(dataset.entries[kind], at(dataset.keys[kind], unit));
}

/** The pair that these units share, marked if its model is scripted. */
export function pairLabel(dataset: Dataset, units: Units): string {
  const model = entryOf(dataset, "model", at(units, 0));
  return `${model.name}${model.scripted ? " (scripted)" : ""} × ${entryOf(dataset, "harness", at(units, 0)).name}`;
}

/** A column that holds 1 for a unit that shows the result of another model's, and is otherwise unknown. */
export const SHARED = "shared_from";

/** Whether any of these units is a copy, and so no evidence of its own. */
export function hasShared(dataset: Dataset, units: Units): boolean {
  const shared = dataset.values[SHARED];
  return shared !== undefined && units.some((unit) => shared[unit] === 1);
}

export function columnOf(dataset: Dataset, name: string): Float64Array {
  return dataset.values[name] ?? new Float64Array(dataset.keys.task.length).fill(Number.NaN);
}

/** For each unit, a number for the name of its model, harness or task that is the same in every run. */
export const nameIds = idsBy(({ name }) => name);

/** The same, but a task has another number in a run that grades it in another way. */
export const gradedIds = idsBy(({ name, grading }) => `${grading} ${name}`);

function idsBy(identityOf: (entry: Entry) => string): (dataset: Dataset, kind: Kind) => Int32Array {
  const cache = new WeakMap<Int32Array, Int32Array>();
  return ({ runs, keys, entries }, kind) => {
    if (runs.length === 1) return keys[kind];
    return remembered(cache, keys[kind], () => {
      const identities = entries[kind].map(identityOf);
      const ids = new Map([...new Set(identities)].map((identity, id) => [identity, id]));
      const byEntry = identities.map((identity) => ids.get(identity) ?? 0);
      return keys[kind].map((key) => byEntry[key] ?? 0);
    });
  };
}

/** `runs` are given oldest first. */
export function datasetOf(runs: readonly RunResults[]): Dataset {
  const entries = byKind((kind) => runs.flatMap(({ run, entries }) => entries[kind].map((one) => ({ ...one, run }))));
  const rows = runs.flatMap(({ run, units }) => units.map((unit) => ({ run, unit })));
  const outcomeKey = (outcome: Outcome) => JSON.stringify(outcome, [...OUTCOME_FIELDS]);
  const outcomeKeys = [...new Set(rows.map(({ unit }) => outcomeKey(unit)))];
  const columns = new Set(["score", ...rows.flatMap(({ unit }) => Object.keys(unit.values))]);
  return {
    runs: runs.map(({ run }) => run),
    entries,
    outcomes: outcomeKeys.map((key) => JSON.parse(key)),
    keys: {
      ...byKind((kind) => {
        const places = new Map(entries[kind].map(({ run, name }, index) => [`${run}\n${name}`, index]));
        return Int32Array.from(rows.map(({ run, unit }) => places.get(`${run}\n${unit[kind]}`) ?? -1));
      }),
      outcome: Int32Array.from(rows.map(({ unit }) => outcomeKeys.indexOf(outcomeKey(unit)))),
      repeat: Int32Array.from(rows.map(({ unit }) => unit.repeat)),
    },
    values: Object.fromEntries(
      [...columns].map((name) => [name, Float64Array.from(rows.map(({ unit }) => unit.values[name] ?? Number.NaN))]),
    ),
  };
}

/** The inverse of `datasetOf`. */
export function runResultsOf(dataset: Dataset, run: string): RunResults {
  const columns = Object.entries(dataset.values);
  const units = allUnits(dataset).filter((unit) => entryOf(dataset, "task", unit).run === run);
  return {
    run,
    entries: byKind((kind) =>
      dataset.entries[kind].flatMap(({ run: its, grading: _, ...entry }) => (its === run ? entry : [])),
    ),
    units: units.map((unit) => ({
      ...byKind((kind) => entryOf(dataset, kind, unit).name),
      repeat: at(dataset.keys.repeat, unit),
      ...at(dataset.outcomes, at(dataset.keys.outcome, unit)),
      values: Object.fromEntries(
        columns.map(([name, column]) => [name, at(column, unit)]).filter(([, value]) => !Number.isNaN(value)),
      ),
    })),
  };
}
