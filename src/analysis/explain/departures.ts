import jStat from "jstat";
import { at, type Dataset } from "../dataset.ts";
import { groupByTaskTags } from "../dimensions.ts";
import { ALPHA, NEGLIGIBLE } from "../statistics/intervals.ts";
import type { Grid } from "./grid.ts";

/** A pair on the tasks of one tag. */
export interface Departure {
  model: string;
  harness: string;
  tag: string;
  tasks: number;
  score: number;
  /** From the pair's lead or lag on the other tasks, and how the other pairs did on these. */
  expected: number;
  /** Corrected for the number of slices examined. */
  p: number;
}

interface Moments {
  count: number;
  sum: number;
  squares: number;
}

const MIN_TASKS = 5;

/**
 * Tries every pair on every tag that has enough tasks on either side. Each finding is taken out of the scores before
 * the next is sought, or one weakness would also show as strengths on the other tags and in the other pairs.
 */
export function departuresOf(dataset: Dataset, grid: Grid): { examined: number; departures: Departure[] } {
  const pairs = grid.models.flatMap((model, m) =>
    grid.harnesses.map((harness, h) => {
      const scores = at(at(grid.cells, m), h).map(({ score }) => score);
      return { model, harness, scores, unexplained: [...scores], found: new Set<string>() };
    }),
  );
  const slices = slicesOf(dataset, grid);
  const examined = pairs.length * slices.length;
  const departures: Departure[] = [];
  while (true) {
    const totals = grid.tasks.map((_, task) => jStat.sum(pairs.map(({ unexplained }) => at(unexplained, task))));
    const rivals = Math.max(1, pairs.length - 1);
    const tests = pairs.flatMap((pair) => {
      const leads = pair.unexplained.map((score, task) => score - (at(totals, task) - score) / rivals);
      const all = momentsOf(leads, leads.keys());
      const open = slices.filter(({ tag }) => !pair.found.has(tag));
      return open.map((slice) => ({ pair, slice, ...testGap(momentsOf(leads, slice.tasks), all) }));
    });
    // Of two pairs, the one's weakness is the other's strength: the weakness is named.
    const [best] = tests.sort((a, b) => (Math.abs(b.t - a.t) > NEGLIGIBLE ? b.t - a.t : a.gap - b.gap));
    const p = best ? 2 * jStat.studentt.cdf(-best.t, grid.tasks.length - 2) * examined : 1;
    if (!best || p > ALPHA) return { examined, departures };

    const { pair, slice, gap } = best;
    const score = momentsOf(pair.scores, slice.tasks).sum / slice.tasks.size;
    const expected = Math.min(1, Math.max(0, score - gap));
    const { model, harness } = pair;
    departures.push({ model, harness, tag: slice.tag, tasks: slice.tasks.size, score, expected, p });
    pair.found.add(slice.tag);
    for (const task of slice.tasks) pair.unexplained[task] = at(pair.unexplained, task) - gap;
  }
}

/** Each way of splitting the tasks once, by its smaller side: `closed` says nothing that `open` does not. */
function slicesOf(dataset: Dataset, grid: Grid): { tag: string; tasks: Set<number> }[] {
  const taskOfUnit = new Map(at(at(grid.cells, 0), 0).map(({ units }, task) => [at(units, 0), task]));
  const slices = groupByTaskTags(dataset, [...taskOfUnit.keys()])
    .map(({ tag, units }) => ({ tag, tasks: new Set(units.map((unit) => taskOfUnit.get(unit) ?? 0)) }))
    .filter(({ tasks }) => Math.min(tasks.size, grid.tasks.length - tasks.size) >= MIN_TASKS)
    .sort((a, b) => a.tasks.size - b.tasks.size);
  const splits = Map.groupBy(slices, ({ tasks }) =>
    grid.tasks.map((_, task) => +(tasks.has(task) === tasks.has(0))).join(""),
  );
  return [...splits.values()].map((alike) => at(alike, 0));
}

function momentsOf(values: number[], places: Iterable<number>): Moments {
  const moments = { count: 0, sum: 0, squares: 0 };
  for (const place of places) {
    const value = at(values, place);
    moments.count += 1;
    moments.sum += value;
    moments.squares += value ** 2;
  }
  return moments;
}

/** A t statistic with the larger of the pooled and Welch's error, as either can be far too small on passes and fails. */
function testGap(inside: Moments, all: Moments): { gap: number; t: number } {
  const outside = { count: all.count - inside.count, sum: all.sum - inside.sum, squares: all.squares - inside.squares };
  const spreadOf = ({ count, sum, squares }: Moments) => squares - sum ** 2 / count;
  const errorOf = (side: Moments) => spreadOf(side) / (side.count - 1) / side.count;
  const pooled = ((spreadOf(inside) + spreadOf(outside)) / (all.count - 2)) * (1 / inside.count + 1 / outside.count);
  const gap = inside.sum / inside.count - outside.sum / outside.count;
  return { gap, t: Math.abs(gap) / Math.sqrt(Math.max(pooled, errorOf(inside) + errorOf(outside), NEGLIGIBLE)) };
}
