import jStat from "jstat";
import { NEGLIGIBLE } from "../statistics/intervals.ts";

export interface VarianceShare {
  source: "model" | "harness" | "model × harness" | "task" | "remainder";
  /** Of the variance of the scores, less what chance alone would put here. */
  share: number;
  /** How often chance alone would show this much. Null if the scores hold no noise to judge by. */
  p: number | null;
}

interface Term {
  squares: number;
  degrees: number;
}

/**
 * An analysis of variance of `scores[model][harness][task]`, with tasks as a sample: an effect counts only as far as
 * it holds from task to task. Empty if no score differs from another.
 */
export function sourcesOfVariation(scores: number[][][]): VarianceShare[] {
  const term = termsOf(scores);
  const total = jStat.sumsqerr(scores.flat(2));
  if (total < NEGLIGIBLE) return [];

  const withinTasks = [term(MODEL | TASK), term(HARNESS | TASK), term(MODEL | HARNESS | TASK)].reduce((a, b) => ({
    squares: a.squares + b.squares,
    degrees: a.degrees + b.degrees,
  }));
  const effects = [
    ["model", term(MODEL), term(MODEL | TASK)],
    ["harness", term(HARNESS), term(HARNESS | TASK)],
    ["model × harness", term(MODEL | HARNESS), term(MODEL | HARNESS | TASK)],
    ["task", term(TASK), withinTasks],
  ] as const;
  const sources = effects
    .filter(([, effect]) => effect.degrees > 0)
    .map(([source, effect, noise]): VarianceShare => {
      if (noise.squares < NEGLIGIBLE) return { source, share: effect.squares / total, p: null };
      const byChance = (effect.degrees * noise.squares) / noise.degrees;
      const p = 1 - jStat.centralF.cdf(effect.squares / byChance, effect.degrees, noise.degrees);
      return { source, share: Math.max(0, effect.squares - byChance) / total, p };
    });
  const remainder = Math.max(0, 1 - jStat.sum(sources.map(({ share }) => share)));
  return [...sources, { source: "remainder", share: remainder, p: null }];
}

const [MODEL, HARNESS, TASK] = [1, 2, 4];

/** What a set of factors explains beyond all its subsets. Sets are bit masks. */
function termsOf(scores: number[][][]): (factors: number) => Term {
  const [models, harnesses, tasks] = [scores.length, scores[0]?.length ?? 0, scores[0]?.[0]?.length ?? 0];
  const terms: Term[] = [];
  for (let factors = 0; factors <= (MODEL | HARNESS | TASK); factors++) {
    const [m, h, t] = [factors & MODEL ? models : 1, factors & HARNESS ? harnesses : 1, factors & TASK ? tasks : 1];
    const sums = new Float64Array(m * h * t);
    for (const [model, byHarness] of scores.entries()) {
      for (const [harness, byTask] of byHarness.entries()) {
        for (const [task, score] of byTask.entries()) {
          const place = ((model % m) * h + (harness % h)) * t + (task % t);
          sums[place] = (sums[place] ?? 0) + score;
        }
      }
    }
    const size = (models * harnesses * tasks) / sums.length;
    const term = { squares: sums.reduce((total, sum) => total + sum ** 2 / size, 0), degrees: sums.length };
    for (const subset of terms.filter((_, other) => (other & factors) === other)) {
      term.squares -= subset.squares;
      term.degrees -= subset.degrees;
    }
    terms.push(term);
  }
  return (factors) => ({ squares: Math.max(0, terms[factors]?.squares ?? 0), degrees: terms[factors]?.degrees ?? 0 });
}
