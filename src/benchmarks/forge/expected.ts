import type { FileEntry } from "../../catalog/files/files.ts";
import { inlineFile } from "../../catalog/files/files.ts";
import type { Json } from "../../catalog/grading/expectation.ts";
import { solutionPrinting } from "../../catalog/tasks/format.ts";
import type { CallPattern } from "../../grade/checks/calls.ts";
import type { Scenario } from "./fields.ts";

type Expected = Scenario["expected"];

/** Forge's words for types, each with its name in JSON Schema and a value of it. */
const TYPES: [words: RegExp, type: string, example: Json][] = [
  [/^str(ing)?$/i, "string", "text"],
  [/^int(eger)?$/i, "integer", 1],
  [/^(float|number)$/i, "number", 1.5],
  [/^bool(ean)?$/i, "boolean", true],
  [/^(list|array)\b/i, "array", []],
  [/^(dict|object)\b/i, "object", {}],
];

const typeNamed = (word: unknown) => TYPES.find(([words]) => typeof word === "string" && words.test(word));
const isKeyed = (value: unknown): value is Record<string, Json> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export function expectedCalls({ trace, tool, args }: Expected): CallPattern[] {
  const entries = trace.length > 0 ? trace : tool ? [{ tool, args, args_match: undefined }] : [];
  return entries.map(({ tool, args, args_match }) => ({
    tool,
    ...(args && { arguments: args, exact: args_match !== "subset" }),
  }));
}

export function requiredTools(expected: Expected): string[] {
  return [...new Set([...expected.required_tools, ...expectedCalls(expected).map(({ tool }) => tool)])];
}

/** A pack writes a key and a type on each line, or a real JSON Schema. */
export function answerSchema({ schema, required_fields }: Expected): Record<string, Json> | undefined {
  if (schema?.type === "object" && isKeyed(schema.properties)) return schema;
  const keys = [...new Set([...Object.keys(schema ?? {}), ...required_fields])];
  if (keys.length === 0) return undefined;
  const propertyOf = (key: string): Json => {
    const type = typeNamed(schema?.[key])?.[1];
    return type ? { type } : {};
  };
  return {
    type: "object",
    properties: Object.fromEntries(keys.map((key) => [key, propertyOf(key)])),
    required: required_fields.length > 0 ? required_fields : keys,
  };
}

export function answerKeys(expected: Expected): string[] {
  return Object.keys(answerSchema(expected)?.properties ?? {});
}

/** The type of each key of the answer, as JSON Schema names it. */
export function answerTypes(expected: Expected): [key: string, type: Json | undefined][] {
  const properties = Object.entries(answerSchema(expected)?.properties ?? {});
  return properties.map(([key, property]) => [key, isKeyed(property) ? property.type : undefined]);
}

export function expectedText({ value }: Expected): string | undefined {
  return value === undefined || value === null ? undefined : typeof value === "string" ? value : JSON.stringify(value);
}

/** Makes the expected calls and gives the expected answer, or one of its shape. */
export function solutionOf(expected: Expected, citesTools: boolean): FileEntry[] {
  const traced = expectedCalls(expected);
  const others = expected.required_tools.filter((name) => !traced.some(({ tool }) => tool === name));
  const calls: CallPattern[] = [...traced, ...others.map((tool) => ({ tool }))];
  const example = answerTypes(expected).map(([key, type]) => [key, typeNamed(type)?.[2] ?? "text"]);
  const answer =
    expectedText(expected) ??
    (example.length > 0 ? JSON.stringify(Object.fromEntries(example)) : `Done. ${requiredTools(expected).join(", ")}`);
  return [
    ...calls.map((call, index) => inlineFile(`call-${index}.json`, JSON.stringify(call.arguments ?? {}))),
    ...solutionPrinting(
      citesTools ? `${answer}\n\nSources: ${requiredTools(expected).join(", ")}` : answer,
      calls.map(({ tool }, index) => `task-tool ${tool} - < "$(dirname "$0")/call-${index}.json" >&2`),
    ),
  ];
}
