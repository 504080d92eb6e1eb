import * as z from "zod";
import { checkKind, type Finding } from "../../grade/checks/kind.ts";
import { afterFinalAnswer, quote, withoutEmphasis } from "../../grade/text.ts";
import { UnitError } from "../../support/errors.ts";
import { matchesLeniently } from "./lenient.ts";
import { matchesOfficially } from "./official.ts";

/** How GAIA writes an answer that only its leaderboard knows. */
export const HIDDEN_ANSWER = "?";

export const GAIA_ANSWER = checkKind({
  name: "gaia_answer",
  description: "The answer, compared by GAIA's rules.",
  category: "correctness",
  schema: z.union([z.string().regex(/\S/, "is empty. Fill it in"), z.number().transform(String)]),
  lenientMeasure: "gaia_lenient",
  isHidden: (truth) => truth === HIDDEN_ANSWER,
  run: ({ spec }, { rawAnswer }) => checkGaiaAnswer(spec, rawAnswer),
});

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
