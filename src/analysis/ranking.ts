import { at, columnOf, type Dataset, KINDS, nameIds, type Units } from "./dataset.ts";
import { compareValues, type Dimension, type Value } from "./dimensions.ts";
import type { Measure } from "./measures.ts";
import { type Estimate, NEGLIGIBLE } from "./statistics/intervals.ts";

interface Rankable {
  values: Value[];
  units: Units;
  estimates: (Estimate | null)[];
  rank: number | null;
}

/** Whether a dimension tells rivals apart, rather than the work that they were given. */
export function isContender({ of }: Dimension): boolean {
  return of === "model" || of === "harness" || of === "run";
}

/** In leagues of rows that differ only in their contenders, each with its ranked rows first, best to worst. */
export function rankRows<Row extends Rankable>(
  dataset: Dataset,
  rows: readonly Row[],
  dimensions: readonly Dimension[],
  measure: Measure,
): Row[] {
  const leagueOf = (row: Row) => row.values.filter((_, index) => !isContender(at(dimensions, index)));
  const lagOf = (row: Row) => (measure.better === "higher" ? -1 : 1) * (row.estimates[0]?.value ?? Number.NaN);
  const byLag = (a: Row, b: Row) => Number(!a.estimates[0]) - Number(!b.estimates[0]) || lagOf(a) - lagOf(b) || 0;
  const comparable = dimensions.some(isContender) && !dimensions.some(({ of }) => of === "outcome");
  if (!comparable) return [...rows];

  const scores = columnOf(dataset, "score");
  const workOf = workMeter(dataset, dimensions);
  const leagues = [...Map.groupBy(rows, (row) => JSON.stringify(leagueOf(row))).values()];
  leagues.sort((a, b) => compareLists(leagueOf(at(a, 0)), leagueOf(at(b, 0))));
  return leagues.flatMap((league) => {
    const byWork = Map.groupBy(league, (row) => workOf(row.units));
    const size = (work: string) => Number.parseInt(work, 10);
    const [, widest] = [...byWork].reduce((a, b) =>
      (size(b[0]) - size(a[0]) || b[1].length - a[1].length) > 0 ? b : a,
    );
    const complete = (row: Row) => row.estimates[0] && !row.units.some((unit) => Number.isNaN(scores[unit]));
    const ranked = widest.filter(complete).sort(byLag);
    for (const [index, row] of ranked.entries()) {
      const above = ranked[index - 1];
      row.rank = above && lagOf(row) - lagOf(above) < NEGLIGIBLE ? above.rank : index + 1;
    }
    return [...ranked, ...league.filter(({ rank }) => rank === null).sort(byLag)];
  });
}

/**
 * The size and a checksum of what some units were asked to do: their tasks and, where a row pools them, their models
 * or harnesses. A model that ran only on the best harness must not outrank one that ran on all.
 */
function workMeter(dataset: Dataset, dimensions: readonly Dimension[]): (units: Units) => string {
  const pooled = KINDS.filter((kind) => kind === "task" || !dimensions.some(({ of }) => of === kind));
  const columns = pooled.map((kind) => nameIds(dataset, kind));
  const { repeat } = dataset.keys;
  return (units) => {
    const firstRepeat = units.reduce((lowest, unit) => Math.min(lowest, repeat[unit] ?? 0), repeat[at(units, 0)] ?? 0);
    let size = 0;
    let checksum = 0;
    for (const unit of units) {
      if (repeat[unit] !== firstRepeat) continue;
      let slot = 0;
      for (const column of columns) slot = scramble(slot + (column[unit] ?? 0) + 1);
      size += 1;
      checksum = (checksum + slot) | 0;
    }
    return `${size} ${checksum}`;
  };
}

function scramble(value: number): number {
  const once = Math.imul(value ^ (value >>> 16), 0x45d9f3b);
  const twice = Math.imul(once ^ (once >>> 16), 0x45d9f3b);
  return twice ^ (twice >>> 16);
}

function compareLists(a: Value[], b: Value[]): number {
  return a.reduce<number>((order, value, index) => order || compareValues(value, b[index] ?? null), 0);
}
