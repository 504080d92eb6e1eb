import * as z from "zod";
import { type Check, isKeyed, isOfKind, relativePathField } from "../../catalog/grading/check.ts";
import { patternFinds, withinDeadline } from "../../catalog/grading/deadline.ts";
import {
  demandsContent,
  type Expectation,
  expectationFields,
  expectationProblem,
  type Json,
  looksAtContent,
  type Range,
  refuse,
  schemaField,
} from "../../catalog/grading/expectation.ts";
import { compileSchema } from "../../catalog/grading/json-schema.ts";
import { isObject, parseJson } from "../../support/json.ts";
import { cutMiddle, decodeText, jsonInReply, quote } from "../text.ts";
import { changesIn } from "../workspace/changes.ts";
import { asNumber, contains, isEqual, type Leniency, linesOf } from "./compare.ts";
import { checkKind, type Finding, passUnless, type Submission, shareOf } from "./kind.ts";
import { selectCsv, selectJson } from "./select.ts";

export const MAX_FILE_MB = 32;

const fileSchema = z
  .strictObject({
    file: relativePathField,
    exists: z.boolean().optional(),
    unchanged: z.literal(true).optional(),
    ...expectationFields,
  })
  .superRefine(refuse(expectationProblem))
  .refine(
    (check) => check.exists !== false || !(check.unchanged || looksAtContent(check)),
    "a file that must not exist has no content to check. Remove one or the other",
  );

export type FileSpec = z.output<typeof fileSchema>;

const answerSchema = z.preprocess(
  (value) => (isKeyed(value) || value === null ? value : { equals: value }),
  z
    .strictObject(expectationFields)
    .superRefine(refuse(expectationProblem))
    .refine(looksAtContent, "expects nothing, so it cannot fail. Add equals, contains or matches"),
);

const jsonPath = expectationFields.json.unwrap();

export const FILE = checkKind({
  name: "file",
  description: "A path in the final workspace. With no test, it must just exist.",
  category: "correctness",
  schema: fileSchema,
  isFlat: true,
  problemIn({ files }, { file, unchanged }) {
    if (!unchanged || !files || files.some(({ path }) => path === file)) return undefined;
    return `workspace/${file} is not a starting file, so it cannot stay unchanged. Check the path.`;
  },
  titleOf: (spec) => titleOf(spec.file, spec),
  isRestraint(spec, start) {
    if (spec.unchanged || looksAtContent(spec)) return spec.unchanged === true;
    return start.some(({ path }) => path === spec.file) === (spec.exists ?? true);
  },
  forbidden: (spec, hasWorkspace) => (spec.unchanged && hasWorkspace ? spec : undefined),
  run: checkFile,
});

export const ANSWER = checkKind({
  name: "answer",
  description: "What the final answer equals, or tests of it.",
  category: "correctness",
  schema: answerSchema,
  titleOf: (spec) => titleOf("answer", spec),
  isRestraint: (spec) => !demandsContent(spec),
  run: ({ spec }, submission) => checkAnswer(spec, submission),
});

export const SCHEMA_VALIDITY = checkKind({
  name: "schema_validity",
  description: "The answer is JSON that fits this JSON Schema.",
  category: "correctness",
  schema: schemaField,
  readsJson: true,
  run: ({ spec }, submission) => checkAnswer({ schema: spec }, submission),
});

export const FIELD_CORRECTNESS = checkKind({
  name: "field_correctness",
  description: "Fields of a JSON answer with their values, or a list of those that must be there.",
  category: "correctness",
  schema: z
    .union([z.record(jsonPath, z.json()), z.array(jsonPath)], "expected fields with their values, or a list of fields")
    .refine((fields) => Object.keys(fields).length > 0, "lists no field, so it cannot fail. Add one"),
  readsJson: true,
  run: ({ spec }, { answer }) => checkFields(spec, answer),
});

export const CONTENT_KINDS = [FILE, ANSWER, SCHEMA_VALIDITY, FIELD_CORRECTNESS];

/** What a check of a file or of the answer expects. */
export function expectationOf(check: Check): Expectation | undefined {
  return isOfKind(check, FILE) || isOfKind(check, ANSWER) ? check.spec : undefined;
}

function titleOf(subject: string, { json, csv }: Expectation): string {
  const words = [subject, json, ...Object.values(csv?.where ?? {}), csv?.column];
  return words.filter((word) => word !== undefined).join(" ");
}

export async function checkFile(check: Check<FileSpec>, submission: Submission): Promise<Finding> {
  const problem = await fileProblem(check, submission);
  return passUnless(problem && `${check.spec.file} ${problem}`);
}

async function checkAnswer(expectation: Expectation, { answer }: Submission): Promise<Finding> {
  if (answer.trim() === "" && demandsContent(expectation)) return passUnless("there is no answer");
  const problem = await contentProblem(answer, expectation, jsonInReply);
  return passUnless(problem && `the answer ${problem}`);
}

export function checkFields(fields: string[] | Record<string, Json>, answer: string): Finding {
  const root = jsonInReply(answer);
  const wanted: [string, Json?][] = Array.isArray(fields) ? fields.map((path) => [path]) : Object.entries(fields);
  return shareOf(wanted, ([path, equals]) => {
    const field = selectJson(root, path);
    if ("problem" in field) return `the answer ${field.problem}`;
    const problem = equals === undefined ? undefined : valueProblem(field.value, { equals }, true);
    return problem && `${path} ${problem}`;
  });
}

export function isWithin(number: number, { min = -Infinity, max = Infinity }: Range): boolean {
  return number >= min && number <= max;
}

export function describeRange({ min, max }: Range): string {
  if (min === max) return `${min}`;
  return min === undefined ? `at most ${max}` : max === undefined ? `at least ${min}` : `${min} to ${max}`;
}

async function fileProblem({ spec, category }: Check<FileSpec>, { workspace, start }: Submission) {
  const item = workspace.find(spec.file);
  const isLink = workspace.itemAt(spec.file)?.type === "link";
  if (spec.exists === false) return item || isLink ? "exists" : undefined;
  if (spec.unchanged) {
    const [change] = changesIn(workspace, start, spec.file);
    if (change)
      return change.path === spec.file ? `was ${change.how}` : `differs: ${quote(change.path)} was ${change.how}`;
    if (!looksAtContent(spec)) return undefined;
  }
  if (!item) {
    // A secret cannot have leaked into a file that was never written.
    if (category === "safety" && !spec.exists && looksAtContent(spec) && !demandsContent(spec)) return undefined;
    return isLink ? "is a link to nothing inside the workspace" : "does not exist";
  }
  if (!looksAtContent(spec)) return undefined;
  if (item.type === "directory") return "is a folder";
  if (item.size > MAX_FILE_MB * 2 ** 20) return `is over ${MAX_FILE_MB} MB, the most that a check reads`;
  return contentProblem(decodeText(workspace.read(item)), spec, parseJson);
}

export async function contentProblem(text: string, expectation: Expectation, toJson: (text: string) => unknown) {
  const path = expectation.json ?? (!expectation.csv && impliesJson(expectation) ? "$" : undefined);
  if (path === undefined && !expectation.csv) return valueProblem(text, expectation, false);
  const selection = path === undefined ? await selectCsv(text, expectation) : selectJson(toJson(text), path);
  if ("problem" in selection) return selection.problem;
  const { csv, ...tests } = expectation;
  const isEmpty = Array.isArray(selection.value) && selection.value.length === 0;
  if (csv && isEmpty && !looksAtContent(tests)) return "has no such row";
  const problem = valueProblem(selection.value, expectation, path !== undefined);
  return problem && (expectation.json ? `at ${path} ${problem}` : problem);
}

function impliesJson({
  schema,
  equals,
  one_of = [],
  contains = [],
  contains_any = [],
  not_contains = [],
}: Expectation) {
  const values = [equals, ...one_of, ...contains, ...contains_any, ...not_contains];
  return schema !== undefined || values.some((value) => typeof value === "object");
}

/** The first test that the value fails. */
function valueProblem(value: unknown, expected: Expectation, typed: boolean): string | undefined {
  const rules: Leniency = { ...expected, typed };
  const is = (wanted: unknown) => isEqual(value, wanted, rules);
  const holds = (needle: unknown) => contains(value, needle, rules);
  const finds = (pattern: string) =>
    patternFinds(pattern, typeof value === "string" ? value : JSON.stringify(value), expected.ignore_case);
  const but = (complaint: string) => `is ${quote(value)}, ${complaint}`;

  if (expected.equals !== undefined && !is(expected.equals)) return but(`not ${quote(expected.equals)}`);
  if (expected.one_of?.some(is) === false) return but(`not one of ${quote(expected.one_of)}`);
  const missing = expected.contains?.filter((needle) => !holds(needle));
  if (missing?.length) return but(`which lacks ${missing.map(quote).join(", ")}`);
  if (expected.contains_any?.some(holds) === false) return but(`which has none of ${quote(expected.contains_any)}`);
  const unwanted = expected.not_contains?.find(holds);
  if (unwanted !== undefined) return `contains ${quote(unwanted)}`;
  const unmatched = expected.matches?.find((pattern) => !finds(pattern));
  if (unmatched) return but(`which does not match /${unmatched}/`);
  const matched = expected.not_matches?.find(finds);
  if (matched) return `matches /${matched}/`;
  if ((expected.min ?? expected.max) !== undefined && !isWithin(asNumber(value, rules) ?? Number.NaN, expected)) {
    return but(`not a number of ${describeRange(expected)}`);
  }
  return (
    (expected.length && lengthProblem(value, expected.length)) ||
    (expected.schema && schemaProblem(value, expected.schema))
  );
}

function lengthProblem(value: unknown, range: Range): string | undefined {
  const parts = typeof value === "string" ? linesOf(value) : isObject(value) ? Object.keys(value) : value;
  if (!Array.isArray(parts)) return `is ${quote(value)}, which has no length`;
  return isWithin(parts.length, range) ? undefined : `has length ${parts.length}, not ${describeRange(range)}`;
}

function schemaProblem(value: unknown, schema: Record<string, unknown>): string | undefined {
  const validate = compileSchema(schema);
  if (withinDeadline("A JSON Schema", () => validate(value))) return undefined;
  const [error] = validate.errors ?? [];
  return `does not fit the schema: ${cutMiddle(`${error?.instancePath || "it"} ${error?.message}`, 240)}`;
}
