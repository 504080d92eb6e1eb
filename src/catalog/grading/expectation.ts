import * as z from "zod";
import { messageOf } from "../../support/errors.ts";
import { compileSchema } from "./json-schema.ts";

export type Json = z.output<ReturnType<typeof z.json>>;

/** One value or a list of them, read as a list. */
export function oneOrMore<Item extends z.ZodType>(item: Item) {
  return z.preprocess(
    (value) => (Array.isArray(value) ? value : [value]),
    z.array(item).min(1, "an empty list checks nothing. Add an item"),
  );
}

export function compilePattern(source: string, ignoreCase = false): RegExp {
  // Unicode mode refuses harmless escapes such as \-, so it is on only where a pattern needs it.
  const unicode = /\\[pPu]\{|[\u{10000}-\u{10ffff}]/u.test(source);
  return new RegExp(source, `m${ignoreCase ? "i" : ""}${unicode ? "u" : ""}`);
}

function patternProblem(source: string): string | undefined {
  if (source.startsWith("(?i)")) return "JavaScript patterns have no (?i). Use ignore_case: true";
  if (/\\[AZz]/.test(source.replaceAll("\\\\", ""))) return "JavaScript patterns have no \\A or \\Z. Use ^ and $";
  if (source.includes("\b")) return "in double quotes \\b is a backspace. Put the pattern in single quotes";
  try {
    const pattern = compilePattern(source);
    const matchesAnything = ["", "\0", "x", "0", "x 0".repeat(3) + "\0".repeat(9)].every((text) => pattern.test(text));
    const isAnchored = source.startsWith("^") && source.endsWith("$") && source !== "^.*$";
    return matchesAnything && !isAnchored ? "matches any text. Make it require something" : undefined;
  } catch (error) {
    return `${messageOf(error)}. Escape special characters with \\`;
  }
}

/** A refinement from a function that returns what is wrong, if anything. */
export function refuse<Value>(problemOf: (value: Value) => string | undefined) {
  return (value: Value, context: z.RefinementCtx) => {
    const message = problemOf(value);
    if (message) context.addIssue({ code: "custom", message });
  };
}

export const patternField = z.string().superRefine(refuse(patternProblem));

export const schemaField = z.record(z.string(), z.json()).superRefine(
  refuse((schema) => {
    if (Object.keys(schema).length === 0) return "an empty schema accepts anything. Add type or required";
    try {
      compileSchema(schema);
    } catch (error) {
      return `is not a valid JSON Schema: ${messageOf(error)}`;
    }
  }),
);

/** A step into a JSON value: a key, an index, or null for every item. */
export type JsonStep = string | number | null;

const JSON_STEP = /\[(?:(-?\d+)|(\*)|"([^"]*)")\]|\.([^.[\]]+)/g;

/** Nothing if the path is malformed. */
export function parseJsonPath(path: string): JsonStep[] | undefined {
  const steps = path.replace(/^\$(?=$|[.[])|^\.$/, "").replace(/^(?=[^.[])/, ".");
  if (steps.replace(JSON_STEP, "") !== "") return undefined;
  return [...steps.matchAll(JSON_STEP)].map(([, index, , quoted, key]) =>
    index === undefined ? (quoted ?? key ?? null) : Number(index),
  );
}

const needle = z
  .json()
  .refine(
    (value) => value !== null && (typeof value === "object" ? Object.keys(value).length > 0 : value !== ""),
    "everything contains nothing. Say what to look for",
  );
const count = z.int().nonnegative();

export const countField = z
  .union([count, z.strictObject({ min: count.optional(), max: count.optional() })], "expected a number, or min and max")
  .transform((range) => (typeof range === "number" ? { min: range, max: range } : range))
  .superRefine(refuse(({ min, max }) => (!min && max === undefined ? "allows any count. Add a limit" : undefined)))
  .superRefine(refuse(rangeProblem));

export type Range = { min?: number; max?: number };

function rangeProblem({ min = -Infinity, max = Infinity }: Range): string | undefined {
  return min > max ? "min is above max, so it can never pass. Swap them" : undefined;
}

const positiveTests = {
  equals: z.json().optional(),
  one_of: oneOrMore(z.json()).optional(),
  contains: oneOrMore(needle).optional(),
  contains_any: oneOrMore(needle).optional(),
  matches: oneOrMore(patternField).optional(),
  min: z.number().optional(),
  max: z.number().optional(),
  length: countField.optional(),
  schema: schemaField.optional(),
};

const negativeTests = {
  not_contains: oneOrMore(needle).optional(),
  not_matches: oneOrMore(patternField).optional(),
};

/** What a file or the answer must hold. */
export const expectationFields = {
  json: z.string().refine(parseJsonPath, 'expected a path such as orders[0].total, or "$" for the whole').optional(),
  csv: z
    .strictObject({
      where: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])).optional(),
      column: z.string().optional(),
    })
    .optional(),
  ...positiveTests,
  ...negativeTests,
  tolerance: z
    .union([z.number().nonnegative(), z.string().regex(/^\d+(\.\d+)?%$/)], 'expected a number, or a share such as "1%"')
    .optional(),
  ignore_case: z.boolean().optional(),
  any_order: z.boolean().optional(),
};

export type Expectation = z.output<z.ZodObject<typeof expectationFields>>;

const usesAny = (expectation: Expectation, keys: string[]) => keys.some((key) => key in expectation);

/** Whether it needs something to be there, and so cannot be met by saying nothing. */
export function demandsContent(expectation: Expectation): boolean {
  return usesAny(expectation, ["json", "csv", ...Object.keys(positiveTests)]);
}

export function looksAtContent(expectation: Expectation): boolean {
  return demandsContent(expectation) || usesAny(expectation, Object.keys(negativeTests));
}

export function expectationProblem(expectation: Expectation): string | undefined {
  if (expectation.json !== undefined && expectation.csv) return "has both json and csv. Keep one";
  const { equals, one_of, contains, contains_any, not_contains, tolerance } = expectation;
  if (tolerance !== undefined && !holdsNumber([equals, one_of, contains, contains_any, not_contains])) {
    return "tolerance needs a number to compare with. Write that number without quotes";
  }
  return rangeProblem(expectation);
}

function holdsNumber(value: unknown): boolean {
  return typeof value === "object" && value ? Object.values(value).some(holdsNumber) : typeof value === "number";
}
