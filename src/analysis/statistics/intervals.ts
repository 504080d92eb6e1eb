import jStat from "jstat";

/** One task's part of a weighted mean. A task's units rise and fall together, so tasks are what is counted. */
export interface Cluster {
  sum: number;
  weight: number;
}

/** The bounds are null when there is only one task. */
export interface Estimate {
  value: number;
  low: number | null;
  high: number | null;
}

/** A share lies between 0 and 1; an amount is anything from 0 up. */
export type Scale = "share" | "amount";

/** The chance of error that every interval and test allows. */
export const ALPHA = 0.05;

/** Below this, a difference is only rounding. */
export const NEGLIGIBLE = 1e-9;

export function meanOf(clusters: readonly Cluster[], scale: Scale): Estimate | null {
  const count = clusters.length;
  if (count === 0) return null;
  const { value, error } = weightedMean(clusters);
  if (count === 1) return { value, low: null, high: null };
  if (scale === "amount") {
    // Costs and times have a long upper tail, which an interval on the log scale follows.
    const factor = value > 0 ? Math.exp((criticalValue(degreesWithTails(clusters, value), ALPHA) * error) / value) : 1;
    return { value, low: value / factor, high: value * factor };
  }
  // Wilson's interval, at the number of coin flips that would vary this much. Equal scores prove no certainty.
  const flips = error > NEGLIGIBLE ? (value * (1 - value)) / error ** 2 + 1 : count;
  const pull = criticalValue(count - 1, ALPHA) ** 2 / flips;
  const centre = (value + pull / 2) / (1 + pull);
  const reach = Math.sqrt(pull * value * (1 - value) + pull ** 2 / 4) / (1 + pull);
  const bound = (edge: number) => (Math.abs(edge - value) < NEGLIGIBLE ? value : edge);
  return { value, low: bound(centre - reach), high: bound(centre + reach) };
}

/** The mean of differences that were each taken on the same task. */
export function differenceOf(clusters: readonly Cluster[], scale: Scale, alpha = ALPHA): Estimate | null {
  const count = clusters.length;
  if (count === 0) return null;
  const { value, error } = weightedMean(clusters);
  if (count === 1) return { value, low: null, high: null };
  const reach = criticalValue(count - 1, alpha) * error;
  if (scale === "amount") return { value, low: value - reach, high: value + reach };
  if (error > NEGLIGIBLE) return { value, low: Math.max(-1, value - reach), high: Math.min(1, value + reach) };
  // With every task alike, as large a share of tasks as could have gone unseen may still differ entirely.
  const unseen = 1 - (alpha / 2) ** (1 / count);
  return { value, low: value - unseen * (1 + value), high: value + unseen * (1 - value) };
}

function criticalValue(degrees: number, alpha: number): number {
  return jStat.studentt.inv(1 - alpha / 2, degrees);
}

/** Satterthwaite's degrees of freedom: fewer when the spread rests on a few extreme tasks. */
function degreesWithTails(clusters: readonly Cluster[], mean: number): number {
  const squares = clusters.map(({ sum, weight }) => (sum - mean * weight) ** 2);
  const unevenness = jStat.sumsqerr(squares);
  return Math.min(clusters.length - 1, unevenness > 0 ? (2 * jStat.sum(squares) ** 2) / unevenness : clusters.length);
}

/** With its cluster-robust standard error. */
function weightedMean(clusters: readonly Cluster[]): { value: number; error: number } {
  let [total, totalWeight, squares] = [0, 0, 0];
  for (const { sum, weight } of clusters) {
    total += sum;
    totalWeight += weight;
  }
  const value = total / totalWeight;
  for (const { sum, weight } of clusters) squares += (sum - value * weight) ** 2;
  return { value, error: Math.sqrt((squares * clusters.length) / (clusters.length - 1)) / totalWeight };
}
