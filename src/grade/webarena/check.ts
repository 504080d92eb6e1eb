import { decodeHTML } from "entities";
import * as z from "zod";
import type { Spec } from "../../catalog/grading/check.ts";
import { type Contents, FINAL_URL_FILE, IMPOSSIBLE } from "../../catalog/grading/webarena.ts";
import { UnitError } from "../../errors.ts";
import { reportedUrl, TEXTS_FILE } from "../../page-reader/protocol.ts";
import { type Finding, passUnless, type Submission } from "../checks/finding.ts";
import { afterFinalAnswer, withoutEmphasis } from "../final-answer.ts";
import { decodeText, parseJson, quote } from "../text.ts";
import { answerProblem, cleaned, matchesUrl, pageProblem } from "./matching.ts";

const MAX_URL_BYTES = 16_384;

export async function checkWebarena(
  { answer, urls, pages }: Spec<"webarena">,
  submission: Submission,
): Promise<Finding> {
  const written = withoutEmphasis(afterFinalAnswer(submission.rawAnswer) ?? submission.rawAnswer);
  const problem =
    (answer && (written === "" ? "there is no answer" : answerProblem(answer, written))) ??
    (urls && urlProblem(urls, submission)) ??
    (pages && (await pagesProblem(pages, submission)));
  const saysImpossible = answer?.judged === "reason" && cleaned(written) === cleaned(IMPOSSIBLE);
  return { ...passUnless(problem), sparesJudge: problem !== undefined || saysImpossible };
}

function urlProblem(references: string[], { workspace }: Submission): string | undefined {
  const file = workspace.find(FINAL_URL_FILE);
  const url = file?.type === "file" && reportedUrl(decodeText(workspace.read(file, 0, MAX_URL_BYTES)));
  if (!url) return `${FINAL_URL_FILE} does not hold one address`;
  return matchesUrl(references, url) ? undefined : `it ended on ${quote(url.href)}, not ${quote(references)}`;
}

async function pagesProblem(pages: Contents[], { inspections }: Submission): Promise<string | undefined> {
  const [inspected] = (await inspections?.()) ?? [];
  const texts = z
    .array(z.string())
    .length(pages.length)
    .safeParse(parseJson(inspected?.outputs[TEXTS_FILE] ?? "")).data;
  if (!texts)
    throw new UnitError("grader", "the evidence does not hold the pages that the task asks about. Start a new run.");
  const problems = pages.map((contents, index) => pageProblem(contents, decodeHTML(texts[index] ?? "")));
  const index = problems.findIndex(Boolean);
  return index < 0 ? undefined : `page ${index + 1}: ${problems[index]}`;
}
