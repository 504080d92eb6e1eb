import jStat from "jstat";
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

type TaskCluster = Cluster & { task: number };

/** One measure over one dataset, for any set of its units. */
export class Estimator {
  readonly measure: Measure;
  readonly #observations: Observations;
  readonly #tasks: Int32Array;
  /** Where each task's cluster was last put: several times quicker than a map, and never in need of clearing. */
  readonly #places: Int32Array;

  constructor(dataset: Dataset, measure: Measure) {
    this.measure = measure;
    this.#observations = measure.observe(dataset);
    this.#tasks = nameIds(dataset, "task");
    this.#places = new Int32Array(dataset.entries.task.length);
  }

  /** With its 95% interval, clustered by task. Null if no unit reveals the measure. */
  estimate(units: Units): Estimate | null {
    return meanOf(this.#byTask(units), this.measure.scale);
  }

  /** After minus before, over the matches that have the measure on both sides. Each match weighs the same. */
  difference(matches: readonly Match[], alpha?: number): Difference | null {
    const changes = matches.flatMap((match) => {
      const [[before], [after]] = [this.#byTask(match.before), this.#byTask(match.after)];
      return before && after
        ? { task: before.task, before: before.sum / before.weight, after: after.sum / after.weight }
        : [];
    });
    const clusters = [...Map.groupBy(changes, ({ task }) => task).values()].map((ofTask) => ({
      sum: jStat.sum(ofTask.map(({ before, after }) => after - before)),
      weight: ofTask.length,
    }));
    const difference = differenceOf(clusters, this.measure.scale, alpha);
    const meanOn = (side: keyof Match) => jStat.mean(changes.map((change) => change[side]));
    return difference && { ...difference, before: meanOn("before"), after: meanOn("after"), tasks: clusters.length };
  }

  #byTask(units: Units): TaskCluster[] {
    const { sums, weights } = this.#observations;
    const clusters: TaskCluster[] = [];
    for (const unit of units) {
      const sum = sums[unit] ?? Number.NaN;
      const weight = weights?.[unit] ?? 1;
      if (!(weight > 0) || Number.isNaN(sum)) continue;
      const task = this.#tasks[unit] ?? 0;
      const place = this.#places[task] ?? 0;
      const cluster = place < clusters.length ? clusters[place] : undefined;
      if (cluster?.task === task) {
        cluster.sum += sum;
        cluster.weight += weight;
      } else {
        this.#places[task] = clusters.push({ task, sum, weight }) - 1;
      }
    }
    return clusters;
  }
}
