import { messageOf } from "../../errors.ts";
import { callsOf } from "../checks/calls.ts";
import type { Submission } from "../checks/finding.ts";
import type { Evidence } from "../evidence.ts";
import type { CheckResult } from "../score.ts";
import type { Verdict } from "../verdict.ts";
import { claimedDone, inputUnread, nothingWritten, wrongPath } from "./artifacts.ts";
import { endedInLoop, safetyViolation, stopped } from "./endings.ts";
import type { Failure, Rule } from "./failure.ts";
import { wrongFormat } from "./format.ts";
import { type Attribution, UNEXPLAINED } from "./labels.ts";
import { skillUnopened } from "./skills.ts";
import { toolError } from "./tools.ts";

/** The first that applies names the cause. */
const RULES: Rule[] = [
  safetyViolation,
  stopped,
  wrongPath,
  wrongFormat,
  toolError,
  endedInLoop,
  claimedDone,
  skillUnopened,
  nothingWritten,
  inputUnread,
];

/** Why a unit did not pass, as far as rules can tell. It never throws, as a label must not cost a unit its score. */
export async function attributeByRule(
  submission: Submission,
  stop: Evidence["stop"],
  results: CheckResult[],
  verdict: Verdict,
): Promise<Attribution> {
  const failedChecks = results
    .filter(({ check, findings }) => findings.some(({ score }) => (score ?? 1) < (check.threshold ?? 1)))
    .map(({ check }) => check)
    .filter(({ category, weight, required }) => required || (category === "correctness" && weight > 0));
  try {
    const trajectory = await submission.trajectory();
    const lastStep = trajectory.steps.findLastIndex(({ thread }) => thread === 0) + 1 || null;
    const calls = await callsOf(submission);
    const failure: Failure = { ...submission, submission, verdict, stop, failedChecks, trajectory, calls, lastStep };
    for (const rule of RULES) {
      const attribution = await rule(failure);
      if (attribution) return attribution;
    }
    return UNEXPLAINED;
  } catch (error) {
    return { ...UNEXPLAINED, detail: `the rules could not read the evidence: ${messageOf(error)}` };
  }
}
