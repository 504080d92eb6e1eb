import { allUnits, at, columnOf, type Dataset, KINDS } from "./dataset.ts";
import { groupBy } from "./dimensions.ts";
import type { Scale } from "./statistics/intervals.ts";

/** A measure of some units is the sum of their `sums` over the sum of their `weights` (1 if absent). NaN is skipped. */
export interface Observations {
  sums: Float64Array;
  weights?: Float64Array;
}

export interface Measure {
  name: string;
  scale: Scale;
  better: "higher" | "lower";
  /** What must be loaded, beside `score`. */
  columns: string[];
  isBenchmarks?: boolean;
  observe(dataset: Dataset): Observations;
}

/** What becomes of units that are in error or pending: left out, or counted as failed. */
export type MissingPolicy = "skip" | "zero";

const success = (name: string, column = name): Measure => ({
  name,
  scale: "share",
  better: "higher",
  columns: [column],
  observe: (dataset) => ({ sums: columnOf(dataset, column) }),
});

const amount = (name: string): Measure => ({ ...success(name), scale: "amount", better: "lower" });

const perToolCall = (name: string, column: string): Measure => ({
  name,
  scale: "share",
  better: "lower",
  columns: [column, "tool_calls"],
  observe: (dataset) => ({ sums: columnOf(dataset, column), weights: columnOf(dataset, "tool_calls") }),
});

export const SCORE = success("score");

export const MEASURES: readonly Measure[] = [
  SCORE,
  success("pass_rate", "passed"),
  amount("steps"),
  amount("tool_calls"),
  perToolCall("tool_error_rate", "tool_errors"),
  perToolCall("tool_retry_rate", "tool_retries"),
  amount("tokens"),
  amount("input_tokens"),
  amount("output_tokens"),
  amount("cost_usd"),
  amount("duration_ms"),
];

export const PASS_OF_K = /^pass(?<sign>[@^])(?<k>[1-9]\d*)$/;

/** Any other name is a benchmark's own measure. One that nothing reports is refused by `knownMeasure`. */
export function measureOf(typed: string): Measure {
  const name = typed.toLowerCase();
  const { sign, k } = PASS_OF_K.exec(name)?.groups ?? {};
  if (sign) return { ...success(name, "passed"), observe: (dataset) => passOfK(dataset, Number(k), sign === "^") };
  return MEASURES.find((measure) => measure.name === name) ?? { ...success(name), isBenchmarks: true };
}

/** The same units, with a failure in place of every missing result of these measures. What they spent stays unknown. */
export function withMissingAsZero(dataset: Dataset, measures: readonly Measure[]): Dataset {
  const scores = columnOf(dataset, "score");
  const values = { ...dataset.values };
  for (const { name, columns, isBenchmarks } of measures.filter(({ better }) => better === "higher")) {
    for (const column of columns) {
      const tasks = isBenchmarks && tasksWith(dataset, name);
      const isMissing = (unit: number) =>
        Number.isNaN(scores[unit]) && (!tasks || tasks.has(at(dataset.keys.task, unit)));
      values[column] = columnOf(dataset, column).map((value, unit) => (isMissing(unit) ? 0 : value));
    }
  }
  return { ...dataset, values };
}

/** A benchmark's measure exists only for its own tasks, which are known by their tag or by having a value. */
function tasksWith(dataset: Dataset, measure: string): Set<number> {
  const column = columnOf(dataset, measure);
  const isSource = (source: string) => measure.startsWith(`${source}_`);
  return new Set([
    ...dataset.entries.task.flatMap(({ tags }, task) => (tags.source?.some(isSource) ? task : [])),
    ...dataset.keys.task.filter((_, unit) => !Number.isNaN(column[unit])),
  ]);
}

/** The chance that any, or all, of `k` repeats drawn from those scored passed: unbiased, and unknown under `k`. */
function passOfK(dataset: Dataset, k: number, all: boolean): Observations {
  const passed = columnOf(dataset, "passed");
  const sums = new Float64Array(passed.length).fill(Number.NaN);
  const weights = new Float64Array(passed.length);
  const scored = allUnits(dataset).filter((unit) => !Number.isNaN(passed[unit]));
  for (const { units } of groupBy(dataset, scored, ["run", ...KINDS])) {
    if (units.length < k) continue;
    const alike = units.filter((unit) => Boolean(passed[unit]) === all).length;
    let allAlike = 1;
    for (let drawn = 0; drawn < k; drawn++) allAlike *= Math.max(0, alike - drawn) / (units.length - drawn);
    for (const unit of units) {
      weights[unit] = 1 / units.length;
      sums[unit] = (all ? allAlike : 1 - allAlike) / units.length;
    }
  }
  return { sums, weights };
}
