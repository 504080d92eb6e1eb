import * as z from "zod";
import type { Judging } from "../../catalog/grading/judge.ts";
import type { Usage } from "../../gateway/record/trajectory.ts";
import { totalUsage } from "../../gateway/record/usage.ts";
import { messageOf, UnitError } from "../../support/errors.ts";
import type { Submission } from "../checks/kind.ts";
import { JUDGE_PASS_MARK, type Judgement, withThreshold } from "../score.ts";
import type { GradingServices, Judge } from "../services.ts";
import { JudgeError } from "../services.ts";
import { cutMiddle } from "../text.ts";
import type { Mark } from "../verdict.ts";
import { askJudge, type Grades, gradesSchema } from "./ask.ts";
import { promptFor } from "./prompt.ts";

interface Vote {
  judge: string;
  grades: Grades;
  cuts: string[];
}

/** Asks every judge, and takes the median for each criterion. All must answer, or scores would not be comparable. */
export async function askJudges(
  judging: Judging,
  submission: Submission,
  services: GradingServices,
): Promise<Judgement> {
  if (services.judges.length === 0)
    throw new UnitError("judge", "This task needs a judge. Add judge: MODEL to models.yaml.");
  const meters: (() => Usage)[] = [];
  const schema = z.object({ grades: gradesSchema(judging.criteria.length) });

  const voteOf = async (judge: Judge): Promise<Vote> => {
    const prompt = await promptFor(judge.model, judging, submission);
    const { grades } = await askJudge(judge, prompt, schema, { cachePath: services.cachePath, meters });
    return { judge: judge.model.name, grades, cuts: prompt.cuts };
  };

  // Each is awaited even after another fails, so that its verdict is cached and its spend is counted.
  const outcomes = await Promise.allSettled(services.judges.map(voteOf));
  const judgeUsage = meters.length > 0 ? totalUsage(meters.map((usage) => usage())) : null;
  const votes = outcomes.map((outcome) => {
    if (outcome.status === "rejected") throw new JudgeError(messageOf(outcome.reason), judgeUsage);
    return outcome.value;
  });
  return { ...tally(judging, votes), judgeUsage };
}

function tally({ criteria }: Judging, votes: Vote[]): Omit<Judgement, "judgeUsage"> {
  const cuts = [...new Set(votes.flatMap((vote) => vote.cuts))];
  const scoresOf = (index: number) => votes.flatMap(({ grades }) => grades[index]?.score ?? []);
  const marks = criteria.map(({ name, weight, threshold }, index): Mark => {
    const score = median(scoresOf(index));
    const reasons = votes.map(
      ({ judge, grades }) => `${judge} (${grades[index]?.score}): ${cutMiddle(grades[index]?.reason ?? "", 2000)}`,
    );
    const note = cuts.length > 0 ? [`Not seen in full: ${cutMiddle(cuts.join("; "), 1000)}.`] : [];
    const detail = [...reasons, ...note].join("\n");
    const passed = score >= JUDGE_PASS_MARK;
    return withThreshold(threshold, { name, kind: "judge", category: "correctness", weight, score, passed, detail });
  });
  const spreads = criteria.map((_, index) => Math.max(...scoresOf(index)) - Math.min(...scoresOf(index)));
  return {
    marks,
    measures: {
      ...(votes.length > 1 && { judge_spread: Math.max(...spreads) }),
      ...(cuts.length > 0 && { judge_cuts: cuts.length }),
    },
  };
}

function median(scores: number[]): number {
  const sorted = scores.toSorted((a, b) => a - b);
  const middle = sorted.slice((sorted.length - 1) >> 1, (sorted.length >> 1) + 1);
  return middle.reduce((sum, score) => sum + score) / middle.length;
}
