import jStat from "jstat";
import { NEGLIGIBLE } from "../statistics/intervals.ts";
import { chanceOfDrop, type Stratum } from "../statistics/permutation.ts";
import { detectableDrop, withNothingScored } from "../statistics/power.ts";

/** Under the 5% of false alarms that the gate promises, because a mid-p test can run a little over its level. */
export const GATE_LEVEL = 0.047;

/** From this many tasks on, a test that cannot fail is of a pair that solves little, not of a small set. */
const ORDINARY_TASKS = 20;

/** Up to this many repeats are asked for to confirm the drop that was seen, where fewer would confirm only a worse one. */
const AFFORDABLE_REPEATS = 10;

/** Only a baseline whose scores are all but zero needs more. */
const MAX_REPEATS = 1000;

/** The scores of one pair, or of all pairs together. */
export interface Sample {
  strata: Stratum[];
  tasks: number;
}

export interface Regression {
  /** How often chance alone would give a drop this large, corrected for the number of pairs. */
  p: number;
  regressed: boolean;
  /** Its score dropped, and not even a score of 0 on every unit would have counted as a regression. */
  undecided: boolean;
  /** A drop of this size is caught at least four times in five, and a smaller one could have been missed. */
  missedDrop: number;
}

/** Tests the samples side by side. If any is undecided, also gives the repeats with which a new run would not be. */
export function testRegressions(samples: readonly Sample[]): { results: Regression[]; repeatsToSettle: number | null } {
  const level = GATE_LEVEL / samples.length;
  const tooSmall = tooSmallOf(samples, level);
  const results = samples.map((sample): Regression => {
    const chance = chanceOfDrop(sample.strata);
    const dropped = jStat.mean(sample.strata.map(dropOf)) > NEGLIGIBLE;
    const regressed = dropped && chance <= level;
    return {
      p: Math.min(1, chance * samples.length),
      regressed,
      undecided: dropped && !regressed && tooSmall.includes(sample),
      missedDrop: detectableDrop(sample.strata, level),
    };
  });
  const undecided = samples.filter((_, index) => results[index]?.undecided);
  return { results, repeatsToSettle: undecided.length > 0 ? repeatsToSettle(samples, undecided, level) : null };
}

/**
 * Those that no outcome could fail. A weak pair on a set of ordinary size is let off while another test can fail, or
 * its every wobble would hold up an unchanged candidate.
 */
function tooSmallOf(samples: readonly Sample[], level: number, repeats?: number): Sample[] {
  const blind = samples.filter(({ strata }) => chanceOfDrop(withNothingScored(strata, repeats)) > level);
  return blind.filter(
    ({ strata, tasks }) =>
      strata.some(({ before }) => jStat.mean(before) > NEGLIGIBLE) &&
      (tasks < ORDINARY_TASKS || blind.length === samples.length),
  );
}

function repeatsToSettle(samples: readonly Sample[], undecided: readonly Sample[], level: number): number {
  const failsOn = (strata: Stratum[], repeats: number) => chanceOfDrop(withNothingScored(strata, repeats)) <= level;
  const atStake = ({ strata }: Sample, repeats: number) =>
    repeats < AFFORDABLE_REPEATS ? strata.filter((stratum) => dropOf(stratum) > NEGLIGIBLE) : strata;
  const settles = (repeats: number) =>
    undecided.every((sample) => failsOn(atStake(sample, repeats), repeats)) &&
    tooSmallOf(samples, level, repeats).length === 0;

  let repeats = undecided.flatMap(({ strata }) => strata).reduce((most, { after }) => Math.max(most, after.length), 1);
  while (repeats < MAX_REPEATS && !settles(repeats)) repeats += Math.ceil(repeats / 10);
  return repeats;
}

function dropOf({ before, after }: Stratum): number {
  return jStat.mean(before) - jStat.mean(after);
}
