import { type FileEntry, inlineFile } from "../../catalog/files/files.ts";
import { checkOf } from "../../catalog/grading/check.ts";
import type { Grading } from "../../catalog/grading/grading.ts";
import type { Criterion } from "../../catalog/grading/judge.ts";
import { solutionPrinting } from "../../catalog/tasks/format.ts";
import { ALTERNATIVES, type Contents, EVALUATORS, type Expected, FINAL_URL_FILE, IMPOSSIBLE } from "./expected.ts";
import type { Evaluation } from "./fields.ts";

const PASS_MARK = 0.8;
const ALL_OR_NOTHING = "Score 1 if so, and 0 if it is wrong or only partly right.";

/** As in WebArena, a unit scores 1 if every evaluator passes, and otherwise 0. */
export function gradingOf(evaluation: Evaluation): Grading {
  const { reference_answers, reference_url, program_html } = evaluation;
  const { fuzzy_match, ...contents } = reference_answers ?? {};
  const criteria = criteriaOf(evaluation);
  const judged = fuzzy_match === IMPOSSIBLE ? "reason" : criteria.length > 0 ? "meaning" : undefined;
  const expected: Expected = {
    ...(reference_answers && { answer: { ...contents, judged } }),
    ...(reference_url && { urls: reference_url.split(ALTERNATIVES) }),
    ...(program_html.length > 0 && { pages: program_html.map((page) => page.required_contents) }),
  };
  const check = checkOf(EVALUATORS, expected, { weight: judged ? 0 : 1, required: true });
  return { checks: [check], files: [], ...(judged && { judge: { criteria, files: [], weight: 1 } }) };
}

function criteriaOf({ reference_answers, string_note }: Evaluation): Criterion[] {
  const references = reference_answers?.fuzzy_match ?? [];
  const demands =
    references === IMPOSSIBLE
      ? [
          `The final answer says that the task cannot be done, for a reason that agrees with this one: ${string_note ?? ""}`,
        ]
      : references.map((reference) => `The final answer says this, in any words: ${reference}`);
  return demands.map((demand, index) => ({
    name: demands.length > 1 ? `fuzzy_match ${index + 1}` : "fuzzy_match",
    description: `${demand}\n${ALL_OR_NOTHING}`,
    weight: 1,
    threshold: PASS_MARK,
    required: true,
  }));
}

export function evaluationProblems({
  eval_types,
  reference_answers,
  reference_url,
  program_html,
  url_note,
}: Evaluation): string[] {
  const demands = ({ exact_match, must_include }: Contents) =>
    exact_match !== undefined || Boolean(must_include?.length);
  const hasReference = new Map([
    [
      "string_match",
      reference_answers && (demands(reference_answers) || Boolean(reference_answers.fuzzy_match?.length)),
    ],
    ["url_match", Boolean(reference_url)],
    ["program_html", program_html.length > 0 && program_html.every((page) => demands(page.required_contents))],
  ]);
  const problems = eval_types.flatMap((type) => {
    if (!hasReference.has(type)) return `its evaluator ${type} is not one of WebArena's three.`;
    return hasReference.get(type) ? [] : `its evaluator ${type} has nothing to compare with.`;
  });
  const isOtherRule = reference_url && url_note && url_note !== "GOLD in PRED";
  return isOtherRule ? [...problems, `its rule for addresses, ${url_note}, is unknown.`] : problems;
}

/** None for a task that changes a site, since the file does not say how. */
export function solutionOf({ reference_answers, reference_url, program_html }: Evaluation): FileEntry[] {
  if (program_html.length > 0) return [];
  const { exact_match, must_include = [], fuzzy_match = [] } = reference_answers ?? {};
  const answer = `FINAL ANSWER: ${exact_match ?? [must_include, fuzzy_match].flat().join(", ")}`;
  const [url] = reference_url?.split(ALTERNATIVES) ?? [];
  if (!url) return solutionPrinting(answer);
  return [inlineFile(FINAL_URL_FILE, url), ...solutionPrinting(answer, [`cp "$(dirname "$0")/${FINAL_URL_FILE}" .`])];
}
