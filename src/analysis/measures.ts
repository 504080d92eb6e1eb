import { InputError } from "../support/errors.ts";
import { didYouMean } from "../support/suggest.ts";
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
  observe(dataset: Dataset): Observations;
}

/** What becomes of units that are in error or pending: left out, or counted as failed, as PawBench does. */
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
  success("gaia_exact"),
  success("gaia_lenient"),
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

export function measureOf(typed: string): Measure {
  const name = typed.toLowerCase();
  const { sign, k } = /^pass(?<sign>[@^])(?<k>[1-9]\d*)$/.exec(name)?.groups ?? {};
  if (sign) return { ...success(name, "passed"), observe: (dataset) => passOfK(dataset, Number(k), sign === "^") };
  const measure = MEASURES.find((measure) => measure.name === name);
  if (measure) return measure;
  const known = [...MEASURES.map(({ name }) => name), "pass@2", "pass^2"];
  throw new InputError(`"${typed}" is not a measure. ${didYouMean(typed, known)}`);
}

export function columnsFor(measures: readonly string[]): string[] {
  return [...new Set(measures.flatMap((name) => measureOf(name).columns))];
}

/** The same units, with a failure in place of every missing result. What they spent stays unknown. */
export function withMissingAsZero(dataset: Dataset): Dataset {
  const scores = columnOf(dataset, "score");
  const values = { ...dataset.values };
  for (const name of MEASURES.filter(({ better }) => better === "higher").flatMap(({ columns }) => columns)) {
    const column = values[name];
    if (!column) continue;
    // GAIA's scores exist only for its own tasks, which are known by their tag or by having one.
    const measured = new Set([
      ...dataset.entries.task.flatMap(({ tags }, task) => (tags.source?.includes("gaia") ? task : [])),
      ...dataset.keys.task.filter((_, unit) => !Number.isNaN(column[unit])),
    ]);
    const applies = (unit: number) => !name.startsWith("gaia_") || measured.has(at(dataset.keys.task, unit));
    values[name] = column.map((value, unit) => (Number.isNaN(scores[unit]) && applies(unit) ? 0 : value));
  }
  return { ...dataset, values };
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
