import { HIDDEN_ANSWER } from "../../catalog/grading/check.ts";
import type { Finding } from "../../grade/checks/finding.ts";
import { afterFinalAnswer, quote, withoutEmphasis } from "../../grade/text.ts";
import { UnitError } from "../../support/errors.ts";
import { matchesLeniently } from "./lenient.ts";
import { matchesOfficially } from "./official.ts";

/** What is scored and submitted: the line after the last marker, or the whole of a reply that has none. */
export function gaiaAnswerIn(reply: string): string {
  return withoutEmphasis(afterFinalAnswer(reply)?.split(/[\r\n]/, 1)[0] ?? reply);
}

export function checkGaiaAnswer(truth: string, reply: string): Finding {
  if (truth === HIDDEN_ANSWER) {
    throw new UnitError("hidden_answer", "only the benchmark's leaderboard knows the answer");
  }
  const answer = gaiaAnswerIn(reply);
  const [exact, lenient] = [matchesOfficially(answer, truth), matchesLeniently(answer, truth)];
  return {
    score: Number(exact),
    detail: exact ? "" : `${quote(answer)} is not ${quote(truth)}${lenient ? ", though only in unit or format" : ""}`,
    measures: { gaia_exact: Number(exact), gaia_lenient: Number(lenient) },
  };
}
