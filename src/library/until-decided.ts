import { gradedAlike } from "../analysis/compare/compare.ts";
import { GateRule } from "../analysis/decide/gate-rule.ts";
import { RankingRule } from "../analysis/decide/ranking-rule.ts";
import { loadBaseline } from "../analysis/load/baseline-file.ts";
import { shuffledRounds } from "../plan/rounds.ts";
import type { PreparedRun } from "../run/prepare/prepare.ts";
import type { StoppingRule } from "../run/schedule/stopping-rule.ts";
import { InputError } from "../support/errors.ts";

/** The rule for `--until-decided`: on the gate if it names a baseline, and otherwise on the ranking. */
export async function stoppingRuleFor(
  { plan, folder, share }: PreparedRun,
  project: string,
  baselineName: string | true,
): Promise<StoppingRule> {
  if (share.fraction < 1) {
    throw new InputError(
      "--until-decided: a shard sees too little of the run to decide. Run it whole, or drop this flag.",
    );
  }
  const rounds = shuffledRounds(plan.units);
  if (baselineName !== true) {
    const { baseline } = await loadBaseline(project, folder.resultsPath, baselineName);
    const gradings = Object.fromEntries(plan.tasks.map(({ id, gradingDigest }) => [id, gradingDigest]));
    return new GateRule(rounds, gradedAlike(baseline, gradings));
  }
  if (plan.models.length * plan.harnesses.length > 1) return new RankingRule(rounds);
  throw new InputError(
    "--until-decided: one pair has no ranking. Add a model or harness, or name a baseline to gate on.",
  );
}
