import { SELF_REPORTED } from "../catalog/harnesses/agent/self-reported.ts";
import { InputError } from "../support/errors.ts";
import { at, type Dataset, type Entry, type Status, type Units } from "./dataset.ts";
import { dimensionOf, groupUnits, type Value } from "./dimensions.ts";
import { Estimator } from "./estimator.ts";
import { type MissingPolicy, measureOf, SCORE, withMissingAsZero } from "./measures.ts";
import { isContender, rankRows } from "./ranking.ts";
import { type Filter, onSameTasks, selectUnits } from "./select.ts";
import type { Estimate } from "./statistics/intervals.ts";

export interface SliceQuery {
  by: readonly string[];
  where?: readonly Filter[];
  /** Rows are ranked on the first. `score` is always among them. */
  measures?: readonly string[];
  missing?: MissingPolicy;
  /** Keep only the tasks that every contender has scored. */
  sameTasks?: boolean;
}

export type Counts = Record<Status | "planned" | "restarted", number>;

export interface SliceRow extends Counts {
  /** One for each dimension. */
  values: Value[];
  units: Units;
  /** One for each measure. */
  estimates: (Estimate | null)[];
  /** Among the rows with the same task tags. Null unless it has results for just what its rivals have. */
  rank: number | null;
  /** Whether any of its scores comes from a scripted model. */
  scripted: boolean;
  /** Whether any rests on an outside service's own account of its work. */
  selfReported: boolean;
}

export interface Slice {
  dimensions: string[];
  measures: string[];
  rows: SliceRow[];
  units: Units;
}

export function slice(dataset: Dataset, query: SliceQuery): Slice {
  const dimensions = query.by.map((name) => dimensionOf(dataset, name));
  const names = dimensions.map(({ name }) => name);
  requireDistinct(names);

  const selected = selectUnits(dataset, query.where, query.by);
  const units = query.sameTasks ? onSameTasks(dataset, selected, dimensions.filter(isContender)) : selected;
  const measures = [...new Set([...(query.measures ?? []).map((name) => measureOf(name).name), SCORE.name])];
  const measured = query.missing === "zero" ? withMissingAsZero(dataset, measures.map(measureOf)) : dataset;
  const estimators = measures.map((name) => new Estimator(measured, measureOf(name)));
  const rows = (units.length > 0 ? groupUnits(units, dimensions) : []).map(
    (group): SliceRow => ({
      ...group,
      ...countUnits(dataset, group.units),
      estimates: estimators.map((estimator) => estimator.estimate(group.units)),
      rank: null,
      scripted: hasModel(dataset, group.units, ({ scripted }) => Boolean(scripted)),
      selfReported: hasModel(dataset, group.units, ({ name }) => name === SELF_REPORTED),
    }),
  );
  const ranked = rankRows(measured, rows, dimensions, at(estimators, 0).measure);
  return { dimensions: names, measures, rows: ranked, units };
}

export function requireDistinct(names: readonly string[]): void {
  const repeated = names.find((name, index) => names.indexOf(name) !== index);
  if (repeated) throw new InputError(`"${repeated}" is given twice. Name each dimension once.`);
}

export function countUnits({ outcomes, keys }: Dataset, units: Units): Counts {
  const tally = outcomes.map(() => 0);
  for (const unit of units) {
    const outcome = keys.outcome[unit] ?? 0;
    tally[outcome] = (tally[outcome] ?? 0) + 1;
  }
  const counts = { scored: 0, error: 0, pending: 0, planned: units.length, restarted: 0 };
  for (const [outcome, { status, restarted }] of outcomes.entries()) {
    counts[status] += at(tally, outcome);
    if (restarted) counts.restarted += at(tally, outcome);
  }
  return counts;
}

function hasModel({ entries, keys }: Dataset, units: Units, isWanted: (model: Entry) => boolean): boolean {
  const wanted = entries.model.map(isWanted);
  return wanted.includes(true) && units.some((unit) => wanted[keys.model[unit] ?? 0]);
}
