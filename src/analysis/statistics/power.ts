import jStat from "jstat";
import { chanceOfDrop, type Stratum } from "./permutation.ts";

/** Above the four in five that the gate promises, because what follows is an approximation. */
const POWER = 0.85;

/** A drop is found to within this share of the score. */
const PRECISION = 1e-3;

/** One task, as both sides together show it. */
interface TaskSpread {
  before: number;
  after: number;
  mean: number;
  /** Between its repeats. */
  variance: number;
}

/** How a loss falls: on all the repeats of a task together, or on each by itself. */
const LOSSES = ["tasks", "units"] as const;

/** The worst that a candidate could do against these scores. */
export function withNothingScored(strata: readonly Stratum[], repeats?: number): Stratum[] {
  return strata.map(({ before, after }) => ({ before, after: Array(repeats ?? after.length).fill(0) }));
}

/**
 * The drop in the mean score that `chanceOfDrop` finds at `level` at least four times in five, whether whole tasks
 * break or single units do. It is the baseline's whole score if no smaller drop is found so often.
 */
export function detectableDrop(strata: readonly Stratum[], level: number): number {
  const whole = jStat.mean(strata.map(({ before }) => jStat.mean(before)));
  const worst = withNothingScored(strata);
  const leastChance = chanceOfDrop(worst);
  if (leastChance > level) return whole;

  // Few scores cannot stray as far as a normal curve says. The worst outcome shows by how much they fall short.
  const worstSpread = Math.sqrt(jStat.sum(worst.map(taskOf).map((task) => task.variance * weightOf(task))));
  const shortfall = (whole * strata.length) / worstSpread / zOf(leastChance);
  const critical = zOf(level) * Math.max(1, shortfall);
  const tasks = strata.map(taskOf);
  const isFound = (lost: number) => LOSSES.every((loss) => margin(tasks, lost, loss, critical) >= zOf(1 - POWER));

  let [low, high] = [0, 1];
  while (high - low > PRECISION) {
    const middle = (low + high) / 2;
    if (isFound(middle)) high = middle;
    else low = middle;
  }
  return high === 1 ? whole : Math.min(whole, high * Math.max(whole, jStat.mean(tasks.map(({ mean }) => mean))));
}

/** By how many of its standard deviations the total drop clears the test's bar, when each score is lost with this chance. */
function margin(tasks: readonly TaskSpread[], lost: number, loss: (typeof LOSSES)[number], critical: number): number {
  let [drop, dropVariance, testVariance] = [0, 0, 0];
  for (const task of tasks) {
    const { before, after, mean, variance } = task;
    const ofLoss = lost * (1 - lost) * Math.max(0, mean ** 2 - variance / (before + after));
    const [between, within] = loss === "tasks" ? [ofLoss, (1 - lost) * variance] : [0, (1 - lost) * variance + ofLoss];
    const ofDifference = variance / before + within / after + between;
    // The test pools both sides, so the drop itself raises its bar.
    const squares =
      (before - 1) * variance + (after - 1) * within + (ofDifference + (lost * mean) ** 2) / weightOf(task);
    drop += lost * mean;
    dropVariance += ofDifference;
    testVariance += (squares / (before + after - 1)) * weightOf(task);
  }
  return (drop - critical * Math.sqrt(testVariance)) / Math.sqrt(dropVariance);
}

function taskOf({ before, after }: Stratum): TaskSpread {
  const scores = [...before, ...after];
  const variance = jStat.sumsqerr(scores) / (scores.length - 1);
  return { before: before.length, after: after.length, mean: jStat.mean(scores), variance };
}

/** The variance of the difference between its two means, over that of one score. */
function weightOf({ before, after }: TaskSpread): number {
  return 1 / before + 1 / after;
}

/** How many standard deviations leave this chance beyond them. */
function zOf(chance: number): number {
  return -jStat.normal.inv(chance, 0, 1);
}
