import { decodeHTML } from "entities";
import * as z from "zod";
import { type Finding, passUnless, type Submission } from "../../grade/checks/kind.ts";
import { afterFinalAnswer, decodeText, quote, withoutEmphasis } from "../../grade/text.ts";
import { UnitError } from "../../support/errors.ts";
import { parseJson } from "../../support/json.ts";
import { ALTERNATIVES, type Contents, type Expected, FINAL_URL_FILE, IMPOSSIBLE } from "./expected.ts";
import { reportedUrl, TEXTS_FILE } from "./page-reader/protocol.ts";

const MAX_URL_BYTES = 16_384;

export async function checkWebarena({ answer, urls, pages }: Expected, submission: Submission): Promise<Finding> {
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

/** What NLTK's tokenizer always splits at. */
const BREAK = String.raw`[\s;@#$%&?!*()[\]{}<>"“”‘’\x60]`;

export function cleaned(text: string): string {
  return text
    .trim()
    .replace(/^(['"])(.*)\1$/s, "$2")
    .toLowerCase();
}

export function answerProblem({ exact_match, must_include = [] }: Contents, written: string): string | undefined {
  // WebArena cleans an answer twice.
  const answer = cleaned(cleaned(written));
  if (exact_match !== undefined && answer !== cleaned(exact_match))
    return `${quote(written)} is not ${quote(exact_match)}`;
  const missing = must_include
    .map(cleaned)
    .find((part) =>
      must_include.length === 1 && part.length === 1 ? !holdsToken(answer, part) : !answer.includes(part),
    );
  return missing === undefined ? undefined : `${quote(written)} lacks ${quote(missing)}`;
}

/** So that 0 is not found in 10, 0.5 or 1,000. */
function holdsToken(text: string, token: string): boolean {
  const before = `(?<=^|${BREAK}${/\d/.test(token) ? "" : "|[,:]"})`;
  const after = String.raw`(?=$|${BREAK}|[,:](?!\d)|\.(?:$|${BREAK}|\.\.)|'(?:s\b|$|\s))`;
  return new RegExp(`${before}${RegExp.escape(token)}${after}`).test(text);
}

export function pageProblem({ exact_match, must_include = [] }: Contents, shown: string): string | undefined {
  const text = cleaned(shown);
  if (exact_match !== undefined)
    return text === cleaned(exact_match) ? undefined : `${quote(shown)} is not ${quote(exact_match)}`;
  const missing = must_include.find((parts) => !parts.split(ALTERNATIVES).some((part) => text.includes(cleaned(part))));
  return missing === undefined ? undefined : `${quote(shown)} lacks ${quote(missing)}`;
}

/**
 * The address must start with a reference's host and path, and have an accepted value for every key of their queries.
 * WebArena looks for the reference anywhere in the address, which an agent that writes it down could fill with guesses.
 */
export function matchesUrl(references: readonly string[], actual: URL): boolean {
  const parse = (text: string) => URL.parse(text.replace(/\/+$/, ""));
  const baseOf = ({ host, pathname }: URL) => `${host}${pathname}`;
  const [given, wanted] = [parse(actual.href) ?? actual, references.flatMap((reference) => parse(reference) ?? [])];
  const pairs = wanted.flatMap(({ searchParams }) => [...searchParams].filter(([, value]) => value !== ""));
  return (
    wanted.some((reference) => baseOf(given).startsWith(baseOf(reference))) &&
    [...Map.groupBy(pairs, ([key]) => key)].every(([key, accepted]) =>
      accepted.some(([, value]) => given.searchParams.getAll(key).includes(value)),
    )
  );
}
