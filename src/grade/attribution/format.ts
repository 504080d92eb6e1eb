import { type Check, isOfKind } from "../../catalog/grading/check.ts";
import { parseJson } from "../../support/json.ts";
import { numbersIn } from "../checks/compare.ts";
import {
  checkFields,
  contentProblem,
  expectationOf,
  FIELD_CORRECTNESS,
  FILE,
  type FileSpec,
} from "../checks/content.ts";
import { kindOf } from "../checks/registry.ts";
import { afterFinalAnswer, decodeText, jsonInReply, withoutEmphasis } from "../text.ts";
import { changesIn } from "../workspace/changes.ts";
import { lastWriteOf } from "./artifacts.ts";
import { type FailedUnit, isHedged } from "./failed-unit.ts";
import type { Attribution } from "./labels.ts";

const MAX_LENGTH = 2 ** 18;
const MAX_SENTENCE_LENGTH = 200;

/** Every check that failed must pass once only the form of the text is changed. */
export async function wrongFormat(failure: FailedUnit): Promise<Attribution | undefined> {
  const { failedChecks, verdict, calls, lastStep } = failure;
  const [first] = failedChecks;
  if (!first) return undefined;
  for (const check of failedChecks) if (!(await passesInAnotherForm(check, failure))) return undefined;
  return {
    label: "wrong_format",
    step: isOfKind(first, FILE) ? (lastWriteOf(first.spec.file, calls)?.step ?? null) : lastStep,
    detail: verdict.marks.find(({ passed, kind }) => !passed && kind === first.kind)?.detail ?? "",
  };
}

async function passesInAnotherForm(check: Check, failure: FailedUnit): Promise<boolean> {
  const { verdict, answer } = failure;
  const { lenientMeasure } = kindOf(check);
  if (lenientMeasure) return verdict.measures[lenientMeasure] === 1;
  if (isOfKind(check, FIELD_CORRECTNESS) && !Array.isArray(check.spec)) {
    return someForm(answer, async (form) => checkFields(check.spec, form).score === 1);
  }
  const spec = expectationOf(check);
  if (!spec) return false;
  // Only a test of the value shows that it is right, and leaving text out would get round a ban.
  const testsValue = (spec.equals ?? spec.one_of ?? spec.contains ?? spec.contains_any) !== undefined;
  if (!testsValue || spec.not_contains || spec.not_matches) return false;
  const text = isOfKind(check, FILE) ? writtenText(check, failure) : answer;
  return someForm(text, async (form) => !(await contentProblem(form, { ...spec, ignore_case: true }, jsonInReply)));
}

function writtenText({ spec }: Check<FileSpec>, { workspace, start }: FailedUnit): string {
  const file = workspace.find(spec.file);
  if (spec.unchanged || file?.type !== "file" || file.size > MAX_LENGTH) return "";
  const [change] = changesIn(workspace, start, spec.file);
  return change ? decodeText(workspace.read(file)) : "";
}

async function someForm(text: string, passes: (form: string) => Promise<boolean>): Promise<boolean> {
  if (text.trim() === "" || text.length > MAX_LENGTH) return false;
  for (const form of formsOf(text.trim())) if (await passes(form)) return true;
  return false;
}

/** The same content without its wrapping, its thousands separators, or the quotes around its numbers. */
function formsOf(text: string): Set<string> {
  const [, fenced, , secondFence] = text.split(/```\w*/);
  const labelled = afterFinalAnswer(text) ?? /^(?:the )?(?:answer|result)(?: is:?|:)(.+)$/i.exec(text)?.[1];
  const inner = secondFence === undefined ? (fenced ?? labelled ?? text) : text;
  const bare = withoutEmphasis(inner.trim().replace(/\.$/, "")).replace(/^(["'])(.*)\1$/, "$2");
  const json = JSON.stringify(parseJson(bare) ?? jsonInReply(text)) ?? text;
  return new Set([
    text,
    bare,
    bare.replace(/(?<![\d.,])\d{1,3}(,\d{3}){1,9}(?![\d,])/g, (number) => number.replaceAll(",", "")),
    json.replace(/(?<=^|[:,[])"(-?\d+(?:\.\d+)?)"(?=$|[,}\]])/g, "$1"),
    ...loneNumberIn(text),
  ]);
}

/** As in "The total is 4,180 euros", but not "Q3 is missing". */
function loneNumberIn(text: string): string[] {
  if (text.length > MAX_SENTENCE_LENGTH || isHedged(text) || /\p{L}-?\d|\d\p{L}/u.test(text)) return [];
  const numbers = [...numbersIn(text)];
  return numbers.length === 1 ? numbers.map(String) : [];
}
