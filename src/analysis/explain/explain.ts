import jStat from "jstat";
import { at, columnOf, type Dataset, type Kind, SHARED, type Units } from "../dataset.ts";
import { type Difference, Estimator } from "../estimator.ts";
import { countFailures, type FailureCount } from "../failures.ts";
import { lossNotes } from "../losses.ts";
import { SCORE } from "../measures.ts";
import { unitMatcher } from "../select.ts";
import { countUnits } from "../slice.ts";
import { ALPHA, type Estimate } from "../statistics/intervals.ts";
import { type Departure, departuresOf } from "./departures.ts";
import { completeGrid, type Grid } from "./grid.ts";
import { sourcesOfVariation, type VarianceShare } from "./variation.ts";

/** The dataset's columns that `explain` reads, beside `score`. */
export const EXPLAIN_COLUMNS = ["steps", SHARED];

/** The calls of one tool on the main thread of one scored unit. */
export interface ToolUse extends Record<Kind | "run" | "tool", string> {
  repeat: number;
  calls: number;
  /** All the calls if the harness reveals which fail, and otherwise none. */
  revealed: number;
  failed: number;
}

export interface Explanation extends Omit<Grid, "cells"> {
  scriptedModels: string[];
  /** How many of its units started afresh. */
  restarted: number;
  /** What the models went without, by harness, in sentences. */
  losses: string[];
  variation: VarianceShare[];
  /** From each model's worst harness to its best. */
  sensitivity: { model: string; worst: string; best: string; gain: Difference }[];
  slicesExamined: number;
  /** Only those that chance does not account for. */
  departures: Departure[];
  byFailure: FailureCount[];
  bySteps: { from: number; to: number; units: number; score: Estimate | null }[];
  /** The tools that failed most come first. */
  byTool: { harness: string; tool: string; calls: number; failed: number | null; errorRate: number | null }[];
}

export function explain(dataset: Dataset, units: Units, toolUse: readonly ToolUse[] = []): Explanation {
  const grid = completeGrid(dataset, units);
  const { cells, ...axes } = grid;
  const estimator = new Estimator(dataset, SCORE);
  const { examined, departures } = departuresOf(dataset, grid);
  const scripted = new Set(dataset.entries.model.filter((model) => model.scripted).map(({ name }) => name));
  return {
    ...axes,
    scriptedModels: [...scripted],
    restarted: countUnits(dataset, units).restarted,
    losses: lossNotes(dataset, units),
    variation: sourcesOfVariation(cells.map((model) => model.map((pair) => pair.map(({ score }) => score)))),
    sensitivity: sensitivityOf(grid, estimator),
    slicesExamined: examined,
    departures,
    byFailure: countFailures(dataset, units),
    bySteps: scoreBySteps(dataset, units, estimator),
    byTool: failuresByTool(dataset, units, toolUse),
  };
}

function sensitivityOf({ models, harnesses, cells }: Grid, estimator: Estimator): Explanation["sensitivity"] {
  if (harnesses.length < 2) return [];
  // The widest gap was picked from all of them, so its interval must hold for them all.
  const alpha = ALPHA / ((harnesses.length * (harnesses.length - 1)) / 2);
  const gaps = models.flatMap((model, m) => {
    const pairs = at(cells, m)
      .map((tasks, h) => ({ harness: at(harnesses, h), tasks, mean: jStat.mean(tasks.map(({ score }) => score)) }))
      .sort((a, b) => a.mean - b.mean);
    const [worst, best] = [at(pairs, 0), at(pairs, pairs.length - 1)];
    const matches = worst.tasks.map(({ units }, task) => ({ before: units, after: at(best.tasks, task).units }));
    const gain = estimator.difference(matches, alpha);
    return gain ? { model, worst: worst.harness, best: best.harness, gain } : [];
  });
  return gaps.sort((a, b) => b.gain.value - a.gain.value);
}

/** In bands that double: 0, 1, 2 to 3, 4 to 7. */
function scoreBySteps(dataset: Dataset, units: Units, estimator: Estimator): Explanation["bySteps"] {
  const steps = columnOf(dataset, "steps");
  const counted = units.filter((unit) => !Number.isNaN(steps[unit]));
  return [...Map.groupBy(counted, (unit) => 2 ** Math.floor(Math.log2(at(steps, unit))))]
    .sort(([a], [b]) => a - b)
    .map(([from, band]) => ({
      from,
      to: Math.max(0, 2 * from - 1),
      units: band.length,
      score: estimator.estimate(band),
    }));
}

function failuresByTool(dataset: Dataset, units: Units, toolUse: readonly ToolUse[]): Explanation["byTool"] {
  const uses = toolUse.filter(unitMatcher(dataset, units));
  return [...Map.groupBy(uses, ({ harness, tool }) => `${harness}\n${tool}`).values()]
    .map((group) => {
      const { harness, tool } = at(group, 0);
      const total = (field: "calls" | "revealed" | "failed") => jStat.sum(group.map((use) => use[field]));
      const failed = total("revealed") > 0 ? total("failed") : null;
      return {
        harness,
        tool,
        calls: total("calls"),
        failed,
        errorRate: failed === null ? null : failed / total("revealed"),
      };
    })
    .sort((a, b) => (b.failed ?? -1) - (a.failed ?? -1) || b.calls - a.calls);
}
