import { type Dataset, nameIds, type Units } from "./dataset.ts";
import type { Measure, Observations } from "./measures.ts";
import { type Cluster, differenceOf, type Estimate, meanOf } from "./statistics/intervals.ts";

/** The units of one model, harness and task on each side of a comparison. */
export interface Match {
  before: Units;
  after: Units;
}

export interface Difference extends Estimate {
  before: number;
  after: number;
  tasks: number;
}

/** One measure over one dataset, for any set of its units. */
export class Estimator {
  readonly measure: Measure;
  readonly #observations: Observations;
  readonly #tasks: Int32Array;

  constructor(dataset: Dataset, measure: Measure) {
    this.measure = measure;
    this.#observations = measure.observe(dataset);
    this.#tasks = nameIds(dataset, "task");
  }

  /** With its 95% interval, clustered by task. Null if no unit reveals the measure. */
  estimate(units: Units): Estimate | null {
    return meanOf([...this.byTask(units).values()], this.measure.scale);
  }

  /** After minus before, over the matches that have the measure on both sides. Each match weighs the same. */
  difference(matches: readonly Match[], alpha?: number): Difference | null {
    const clusters = new Map<number, Cluster>();
    let [totalBefore, count] = [0, 0];
    for (const match of matches) {
      const [first] = this.byTask(match.before);
      const [after] = this.byTask(match.after).values();
      if (!first || !after) continue;
      const [task, before] = first;
      add(clusters, task, after.sum / after.weight - before.sum / before.weight, 1);
      totalBefore += before.sum / before.weight;
      count += 1;
    }
    const difference = differenceOf([...clusters.values()], this.measure.scale, alpha);
    const before = totalBefore / count;
    return difference && { ...difference, before, after: before + difference.value, tasks: clusters.size };
  }

  /** By the task's number in `nameIds`. */
  byTask(units: Units): Map<number, Cluster> {
    const { sums, weights } = this.#observations;
    const clusters = new Map<number, Cluster>();
    for (const unit of units) {
      const sum = sums[unit] ?? Number.NaN;
      const weight = weights?.[unit] ?? 1;
      if (weight > 0 && !Number.isNaN(sum)) add(clusters, this.#tasks[unit] ?? 0, sum, weight);
    }
    return clusters;
  }
}

function add(clusters: Map<number, Cluster>, task: number, sum: number, weight: number): void {
  const cluster = clusters.get(task);
  if (!cluster) {
    clusters.set(task, { sum, weight });
    return;
  }
  cluster.sum += sum;
  cluster.weight += weight;
}
