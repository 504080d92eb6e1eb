import { at, columnOf, type Dataset, gradedIds, KINDS, type Units } from "./dataset.ts";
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
  const workOf = coverageMeter(dataset, dimensions);
  const leagues = [...Map.groupBy(rows, (row) => JSON.stringify(leagueOf(row))).values()];
  leagues.sort((a, b) => compareLists(leagueOf(at(a, 0)), leagueOf(at(b, 0))));
  return leagues.flatMap((league) => {
    const works = league.map((row) => ({ row, ...workOf(row.units) }));
    const widest = [...Map.groupBy(works, ({ checksums }) => checksums.join()).values()]
      .reduce((a, b) => ((compareCoverage(at(b, 0), at(a, 0)) || b.length - a.length) > 0 ? b : a))
      .map(({ row }) => row);
    const complete = (row: Row) => row.estimates[0] && !row.units.some((unit) => Number.isNaN(scores[unit]));
    const ranked = widest.filter(complete).sort(byLag);
    for (const [index, row] of ranked.entries()) {
      const above = ranked[index - 1];
      row.rank = above && lagOf(row) - lagOf(above) < NEGLIGIBLE ? above.rank : index + 1;
    }
    return [...ranked, ...league.filter(({ rank }) => rank === null).sort(byLag)];
  });
}

interface Coverage {
  /** Of its fullest repeat. */
  size: number;
  /** One for each repeat, or a single one if every repeat holds the same. */
  checksums: number[];
}

/** More work comes first, and then work that is evenly repeated. */
function compareCoverage(a: Coverage, b: Coverage): number {
  return a.size - b.size || b.checksums.length - a.checksums.length;
}

/**
 * What some units were asked to do: their tasks and, where a row pools them, their models or harnesses. A model that ran
 * only on the best harness must not outrank one that ran on all, nor one that repeated only its best tasks, nor one
 * that was graded in another way.
 */
function coverageMeter(dataset: Dataset, dimensions: readonly Dimension[]): (units: Units) => Coverage {
  const pooled = KINDS.filter((kind) => kind === "task" || !dimensions.some(({ of }) => of === kind));
  const columns = pooled.map((kind) => gradedIds(dataset, kind));
  return (units) => {
    const sizes: number[] = [];
    const sums: number[] = [];
    for (const unit of units) {
      const repeat = dataset.keys.repeat[unit] ?? 0;
      let slot = 0;
      for (const column of columns) slot = scramble(slot + (column[unit] ?? 0) + 1);
      sizes[repeat] = (sizes[repeat] ?? 0) + 1;
      sums[repeat] = ((sums[repeat] ?? 0) + slot) | 0;
    }
    const checksums = Object.values(sums);
    return {
      size: sizes.reduce((most, size) => Math.max(most, size)),
      checksums: new Set(checksums).size === 1 ? checksums.slice(0, 1) : checksums,
    };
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
