import jStat from "jstat";
import { NEGLIGIBLE } from "./intervals.ts";

/** The scores of one task's repeats on each side. */
export interface Stratum {
  before: number[];
  after: number[];
}

/** Scores scaled so that the sum of the first `drawn` rises and falls with the mean after minus the mean before. */
interface Draw {
  parts: number[];
  drawn: number;
}

/** The chance of each whole-number total. */
type Distribution = Map<number, number>;

/** With more scores than this in play, the totals are as good as normal. */
const MAX_EXACT_SCORES = 120;

/** Scores are rounded to this many steps, which keeps the possible totals few. */
const STEPS = 60;

/**
 * How often scores would drop this far if nothing had changed, over all ways of dealing each task's scores to the two
 * sides. Ties count half (a mid-p value): passes and fails tie so often that the test would otherwise miss real drops.
 */
export function chanceOfDrop(strata: readonly Stratum[]): number {
  const draws = strata
    .map(({ before, after }): Draw => {
      const scores = [...after, ...before];
      const lowest = scores.reduce((a, b) => Math.min(a, b));
      const scale = scores.length / (before.length * after.length);
      return { parts: scores.map((score) => (score - lowest) * scale), drawn: after.length };
    })
    .filter(({ parts }) => parts.some((part) => part > NEGLIGIBLE));
  if (draws.length === 0) return 1;
  const parts = draws.flatMap((draw) => draw.parts);
  if (parts.length > MAX_EXACT_SCORES) return normalChance(draws);

  const step = Math.max(...parts) / STEPS;
  const rounded = draws.map(({ parts, drawn }) => ({ parts: parts.map((part) => Math.round(part / step)), drawn }));
  const observed = totalOf(rounded);
  let chance = 0;
  for (const [total, share] of rounded.map(distributionOf).reduce(convolve)) {
    if (total <= observed) chance += total < observed ? share : share / 2;
  }
  return chance;
}

function totalOf(draws: Draw[]): number {
  return jStat.sum(draws.map(({ parts, drawn }) => jStat.sum(parts.slice(0, drawn))));
}

function normalChance(draws: Draw[]): number {
  const means = draws.map(({ parts, drawn }) => drawn * jStat.mean(parts));
  const variances = draws.map(
    ({ parts, drawn }) => (jStat.sumsqerr(parts) * drawn * (parts.length - drawn)) / parts.length / (parts.length - 1),
  );
  return jStat.normal.cdf(totalOf(draws), jStat.sum(means), Math.sqrt(jStat.sum(variances)));
}

/** Of the sum of `drawn` parts picked at random, built up one part at a time. */
function distributionOf({ parts, drawn }: Draw): Distribution {
  let byPicked: Distribution[] = [new Map([[0, 1]])];
  for (const [index, part] of parts.entries()) {
    const next = Array.from({ length: drawn + 1 }, (): Distribution => new Map());
    for (const [picked, totals] of byPicked.entries()) {
      const picking = (drawn - picked) / (parts.length - index);
      for (const [total, share] of totals) {
        add(next[picked], total, share * (1 - picking));
        add(next[picked + 1], total + part, share * picking);
      }
    }
    byPicked = next;
  }
  return byPicked[drawn] ?? new Map();
}

function convolve(first: Distribution, second: Distribution): Distribution {
  const sums: Distribution = new Map();
  for (const [a, shareOfA] of first) for (const [b, shareOfB] of second) add(sums, a + b, shareOfA * shareOfB);
  return sums;
}

function add(distribution: Distribution | undefined, total: number, share: number): void {
  if (share > 0) distribution?.set(total, (distribution.get(total) ?? 0) + share);
}
