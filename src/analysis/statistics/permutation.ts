import jStat from "jstat";
import { uniformFloat64 } from "pure-rand/distribution/uniformFloat64";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";
import { NEGLIGIBLE } from "./intervals.ts";

/** The scores of one task's repeats on each side. */
export interface Stratum {
  before: number[];
  after: number[];
}

const MAX_SHUFFLES = 20_000;

/** This many shuffles as bad as the real one fix the answer well enough. */
const ENOUGH_HITS = 400;

/** With more scores than this in play, the shuffled totals are as good as normal. */
const MAX_SHUFFLED_SCORES = 1000;

/**
 * How often scores would drop this far if nothing had changed, by shuffling each task's scores between the two sides.
 * Ties count half (a mid-p value), as passes and fails tie so often that the test would otherwise miss real drops.
 */
export function chanceOfDrop(strata: readonly Stratum[]): number {
  const tasks = strata
    .map(({ before, after }) => {
      const scores = [...after, ...before];
      const mean = jStat.mean(scores);
      // The sum of the first `drawn` is then the mean after minus the mean before.
      const scale = scores.length / (before.length * after.length);
      return { parts: scores.map((score) => (score - mean) * scale), drawn: after.length };
    })
    .filter(({ parts }) => parts.some((part) => Math.abs(part) > NEGLIGIBLE));
  if (tasks.length === 0) return 1;
  const observed = jStat.sum(tasks.map(({ parts, drawn }) => jStat.sum(parts.slice(0, drawn))));

  if (jStat.sum(tasks.map(({ parts }) => parts.length)) > MAX_SHUFFLED_SCORES) {
    const variances = tasks.map(
      ({ parts, drawn }) =>
        (jStat.sumsqerr(parts) * drawn * (parts.length - drawn)) / parts.length / (parts.length - 1),
    );
    return jStat.normal.cdf(observed, 0, Math.sqrt(jStat.sum(variances)));
  }

  const generator = xoroshiro128plus(1);
  let [hits, shuffles] = [0.5, 1];
  for (; shuffles < MAX_SHUFFLES && hits < ENOUGH_HITS; shuffles++) {
    let total = 0;
    for (const { parts, drawn } of tasks) {
      for (let index = 0, wanted = drawn; wanted > 0; index++) {
        const left = parts.length - index;
        if (wanted < left && uniformFloat64(generator) * left >= wanted) continue;
        total += parts[index] ?? 0;
        wanted--;
      }
    }
    if (total < observed + NEGLIGIBLE) hits += total < observed - NEGLIGIBLE ? 1 : 0.5;
  }
  return hits / shuffles;
}
