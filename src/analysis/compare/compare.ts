import {
  allUnits,
  at,
  columnOf,
  type Dataset,
  datasetOf,
  entryOf,
  hasShared,
  pairLabel,
  type RunResults,
  type Units,
} from "../dataset.ts";
import { groupBy, groupByTaskTags } from "../dimensions.ts";
import { type Difference, Estimator, type Match } from "../estimator.ts";
import { measureOf, SCORE } from "../measures.ts";
import { NEGLIGIBLE } from "../statistics/intervals.ts";
import { type Regression, testRegressions } from "./regression.ts";

/** A run with what it was made of: for each sort of thing, such as `image`, the version of each one by name. */
export interface Baseline extends RunResults {
  versions: Record<string, Record<string, string>>;
}

export interface PairChange extends Regression {
  /** `model × harness`, or `all pairs`. */
  pair: string;
  score: Difference;
}

export interface Comparison {
  pairs: PairChange[];
  /** If a pair is undecided, the repeats with which a new run of the candidate would not be. */
  repeatsToSettle: number | null;
  /** The largest drops come first. */
  tags: { tag: string; score: Difference }[];
  /** Only those whose score changed, the largest drops first. */
  tasks: { pair: string; task: string; before: number; after: number }[];
  efficiency: { measure: string; change: Difference }[];
  /** What else differs between the runs. */
  changes: { what: string; name: string; before: string; after: string }[];
  /** Combinations of model, harness and task that are scored on one side only. */
  unmatched: { baseline: number; candidate: number };
  /** Units that started afresh. */
  restarted: { baseline: number; candidate: number };
}

const EFFICIENCY = ["steps", "tokens", "cost_usd", "duration_ms"];

/** Differences are the candidate's values minus the baseline's, on the same tasks. */
export function compare(earlier: Baseline, candidate: Baseline): Comparison {
  const baseline = gradedAlike(earlier, candidate.versions[GRADINGS]);
  const dataset = datasetOf([
    { ...baseline, run: "baseline" },
    { ...candidate, run: "candidate" },
  ]);
  const sides = matchUnits(dataset, baseline, candidate);
  const matches = sides.filter(({ before, after }) => before.length > 0 && after.length > 0);
  const score = new Estimator(dataset, SCORE);
  const pooled = withoutCopies(dataset, matches);
  const matchOfUnit = new Map(pooled.map((match) => [at(match.after, 0), match]));
  return {
    ...pairChanges(dataset, matches, pooled, score),
    tags: groupByTaskTags(dataset, [...matchOfUnit.keys()])
      .flatMap(({ tag, units }) => {
        const change = score.difference(units.flatMap((unit) => matchOfUnit.get(unit) ?? []));
        return change ? { tag, score: change } : [];
      })
      .sort((a, b) => a.score.value - b.score.value),
    tasks: matches
      .flatMap((match) => {
        const change = score.difference([match]);
        if (!change || Math.abs(change.value) < NEGLIGIBLE) return [];
        const task = entryOf(dataset, "task", at(match.after, 0)).name;
        return { pair: pairLabel(dataset, match.after), task, before: change.before, after: change.after };
      })
      .sort((a, b) => a.after - a.before - (b.after - b.before)),
    efficiency: EFFICIENCY.flatMap((measure) => {
      const change = new Estimator(dataset, measureOf(measure)).difference(pooled);
      return change ? { measure, change } : [];
    }),
    changes: changesBetween(baseline, candidate),
    restarted: { baseline: countRestarted(baseline), candidate: countRestarted(candidate) },
    unmatched: {
      baseline: sides.filter(({ after }) => after.length === 0).length,
      candidate: sides.filter(({ before }) => before.length === 0).length,
    },
  };
}

function countRestarted({ units }: Baseline): number {
  return units.filter(({ restarted }) => restarted).length;
}

function matchUnits(dataset: Dataset, baseline: Baseline, candidate: Baseline): Match[] {
  const scores = columnOf(dataset, "score");
  const scored = allUnits(dataset).filter((unit) => !Number.isNaN(scores[unit]));
  const named = (["model", "harness"] as const).filter(
    (kind) => !isSwappable(kind, baseline.entries, candidate.entries),
  );
  return groupBy(dataset, scored, [...named, "task"]).map(({ units }) => ({
    before: units.filter((unit) => unit < baseline.units.length),
    after: units.filter((unit) => unit >= baseline.units.length),
  }));
}

/** A result that several models share is one draw. Pooled once for each of them, its bad luck would look like a regression. */
function withoutCopies(dataset: Dataset, matches: Match[]): Match[] {
  const acrossModels = Map.groupBy(matches, ({ after }) =>
    (["harness", "task"] as const).map((kind) => dataset.keys[kind][at(after, 0)]).join(),
  );
  const copies = new Set(
    acrossModels
      .values()
      .filter((group) => group.some(({ before, after }) => hasShared(dataset, [...before, ...after])))
      .flatMap((group) => group.slice(1)),
  );
  return matches.filter((match) => !copies.has(match));
}

function pairChanges(dataset: Dataset, matches: Match[], pooled: Match[], estimator: Estimator) {
  const scores = columnOf(dataset, "score");
  const scoresOf = (units: Units) => units.map((unit) => at(scores, unit));
  const groups = [...Map.groupBy(matches, ({ after }) => pairLabel(dataset, after))];
  if (groups.length > 1) groups.unshift(["all pairs", pooled]);
  const samples = groups.flatMap(([pair, group]) => {
    const score = estimator.difference(group);
    const strata = group.map(({ before, after }) => ({ before: scoresOf(before), after: scoresOf(after) }));
    return score ? { pair, score, strata, tasks: score.tasks } : [];
  });
  const { results, repeatsToSettle } = testRegressions(samples);
  return { pairs: samples.map(({ pair, score }, index) => ({ pair, score, ...at(results, index) })), repeatsToSettle };
}

function changesBetween(baseline: Baseline, candidate: Baseline): Comparison["changes"] {
  const swapped = (["model", "harness"] as const).flatMap((what) => {
    if (!isSwappable(what, baseline.entries, candidate.entries)) return [];
    const [before, after] = [at(baseline.entries[what], 0).name, at(candidate.entries[what], 0).name];
    return before === after ? [] : { what, name: after, before, after };
  });
  const revised = Object.entries(candidate.versions).flatMap(([what, versions]) => {
    const earlier = new Map(Object.entries(baseline.versions[what] ?? {}));
    return Object.entries(versions).flatMap(([name, after]) => {
      const before = earlier.get(name);
      return before === undefined || before === after ? [] : { what, name, before, after };
    });
  });
  return [...swapped, ...revised];
}

type Lineup = Record<"model" | "harness", readonly unknown[]>;

/** Where each run has a single model, or a single harness, the one is compared with the other whatever their names. */
export function isSwappable(kind: keyof Lineup, ...runs: Lineup[]): boolean {
  return runs.every((run) => run[kind].length === 1);
}

/** The key of `Baseline.versions` under which each task's grading digest stands. */
export const GRADINGS = "checks or judge";

/** The baseline without its units of tasks that are now graded in another way, whose scores say nothing about a change. */
export function gradedAlike(baseline: Baseline, gradings: Record<string, string> = {}): Baseline {
  const [before, now] = [baseline.versions[GRADINGS] ?? {}, gradings].map((byTask) => new Map(Object.entries(byTask)));
  const differs = (task: string) => before?.has(task) && now?.has(task) && before.get(task) !== now.get(task);
  return { ...baseline, units: baseline.units.filter(({ task }) => !differs(task)) };
}
