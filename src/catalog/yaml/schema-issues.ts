import * as z from "zod";
import { didYouMean } from "../../support/suggest.ts";

interface Problem {
  path: PropertyKey[];
  message: string;
}

const TYPE_NAMES: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "keys with values",
  record: "keys with values",
};

/** Rewords zod's issues for someone who is editing a file. */
export function explainIssues(issues: readonly z.core.$ZodIssue[], schema: z.ZodType): Problem[] {
  return issues.flatMap((issue): Problem[] => {
    if (issue.code === "unrecognized_keys") {
      const known = keysAt(schema, issue.path);
      return issue.keys.map((key) => ({
        path: [...issue.path, key],
        message: `unknown key. ${didYouMean(key, known)}`,
      }));
    }
    if (issue.code === "invalid_union") {
      const alternative = alternativeOfSameType(issue.errors);
      const nested = alternative?.map((inner) => ({ ...inner, path: [...issue.path, ...inner.path] }));
      if (nested) return explainIssues(nested, schema);
    }
    return [{ path: issue.path, message: reword(issue) }];
  });
}

/** When only one alternative of a union fits the value's type, its complaints are the useful ones. */
function alternativeOfSameType(alternatives: z.core.$ZodIssue[][]): z.core.$ZodIssue[] | undefined {
  const fitting = alternatives.filter((issues) =>
    issues.some((issue) => issue.path.length > 0 || issue.code === "unrecognized_keys"),
  );
  return fitting.length === 1 ? fitting[0] : undefined;
}

function reword(issue: z.core.$ZodIssue): string {
  if (issue.code === "invalid_type") {
    const expected = TYPE_NAMES[issue.expected] ?? issue.expected;
    if (issue.input === undefined || issue.input === null) return `is missing. Add it, as ${expected}.`;
    const quote = issue.expected === "string" && typeof issue.input !== "object" ? " Put it in quotes." : "";
    return `expected ${expected}.${quote}`;
  }
  if (issue.code === "invalid_value") {
    const values = issue.values.map(String);
    if (issue.input === undefined) return `is missing. Add one of: ${values.join(", ")}.`;
    return `unknown value. ${didYouMean(String(issue.input), values)}`;
  }
  if (issue.code === "invalid_key") return issue.issues.map(reword).join(" ");
  return issue.message.replace(/(?<![.?…])$/, ".");
}

function keysAt(schema: z.core.$ZodType, path: readonly PropertyKey[]): string[] {
  const keys = schemasAt(schema, path).flatMap((found) =>
    found instanceof z.ZodObject ? Object.keys(found.shape) : [],
  );
  return [...new Set(keys)];
}

/** All that may describe the value at a path, without their wrappers. */
export function schemasAt(schema: z.core.$ZodType, path: readonly PropertyKey[]): z.core.$ZodType[] {
  const [key, ...rest] = path;
  if (schema instanceof z.ZodPipe) return [...schemasAt(schema.in, path), ...schemasAt(schema.out, path)];
  if (schema instanceof z.ZodUnion) return schema.options.flatMap((option) => schemasAt(option, path));
  if (schema instanceof z.ZodArray) return schemasAt(schema.element, rest);
  if (schema instanceof z.ZodRecord) return schemasAt(schema.valueType, rest);
  const { def } = schema._zod;
  if ("innerType" in def) return schemasAt(def.innerType as z.core.$ZodType, path);
  if (key === undefined) return [schema];
  return schema instanceof z.ZodObject ? schemasAt(schema.shape[String(key)] ?? z.never(), rest) : [];
}
