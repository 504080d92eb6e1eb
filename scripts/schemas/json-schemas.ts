/** JSON Schemas for editors, made from the schemas that read the files. They check shape; `matrix doctor` checks the rest. */

import * as z from "zod";
import { schemaOfCheck } from "../../src/catalog/grading/check.ts";
import { checkField } from "../../src/catalog/grading/read-grading.ts";
import { harnessFile } from "../../src/catalog/harnesses/harness.ts";
import { modelsFile } from "../../src/catalog/models/model.ts";
import { taskFile } from "../../src/catalog/tasks/native.ts";
import { CHECK_KINDS } from "../../src/grade/checks/registry.ts";
import { type Descriptions, HARNESS, MODELS, TASK } from "./descriptions.ts";

type JsonSchema = z.core.JSONSchema.JSONSchema;

const KINDS = [...CHECK_KINDS.values()].filter((kind) => !kind.reserved);

export function jsonSchemas(): Record<"models" | "harness" | "task", JsonSchema> {
  const checks = Object.fromEntries(KINDS.map(({ name, description }) => [name, description]));
  return {
    models: { title: "models.yaml", ...described(convert(modelsFile), MODELS) },
    harness: { title: "harness.yaml", ...described(convert(harnessFile), HARNESS) },
    task: { title: "task.yaml", ...described(convert(taskFile), { ...TASK, ...checks }) },
  };
}

function convert(schema: z.ZodType): JsonSchema {
  return z.toJSONSchema(schema, {
    target: "draft-7",
    io: "input",
    unrepresentable: "any",
    override({ zodSchema, jsonSchema }) {
      const replacement = zodSchema === checkField ? anyCheck() : asWritten(zodSchema, { ...jsonSchema });
      if (!replacement) return;
      for (const key of Object.keys(jsonSchema)) delete jsonSchema[key];
      Object.assign(jsonSchema, replacement);
    },
  });
}

function part(schema: z.ZodType): JsonSchema {
  const { $schema, definitions, ...rest } = convert(schema);
  return rest;
}

/** The kind is found first, as the reader does, so that an editor complains of that kind alone. */
function anyCheck(): JsonSchema {
  const kinds = KINDS.map(({ name }) => name);
  const checks = KINDS.map((kind) => ({ kind: kind.name, schema: part(schemaOfCheck(kind)) }));
  return {
    type: "object",
    properties: Object.fromEntries(kinds.map((kind) => [kind, {}])),
    anyOf: kinds.map((kind) => ({ required: [kind] })),
    dependencies: Object.fromEntries(checks.map(({ kind, schema }) => [kind, schema])),
  };
}

/** Where what people write differs from what zod reports. */
function asWritten(schema: z.core.$ZodType, reported: JsonSchema): JsonSchema | undefined {
  // Any JSON value, which zod spells out as a recursion.
  if (schema instanceof z.ZodLazy) return {};
  // A key that must be left out.
  if (schema instanceof z.ZodUndefined) return { not: {} };
  if (schema instanceof z.ZodPipe && schema.in instanceof z.ZodTransform) return withShorthands(schema.in, reported);
}

/** zod reports only what a preprocessor leads to, so the short forms are learnt by trying it. */
function withShorthands(preprocessor: z.ZodTransform, full: JsonSchema): JsonSchema {
  const expanded = preprocessor.parse("text") as object;
  if (Array.isArray(expanded)) return { anyOf: [full, full.items as JsonSchema] };
  const [key = ""] = Object.keys(expanded);
  const bare = { allOf: [{ not: { type: "object" } }, full.properties?.[key] as JsonSchema] };
  const takesTrue = JSON.stringify(preprocessor.parse(true)) === "{}" && !full.required;
  return { anyOf: [full, bare, ...(takesTrue ? [{ const: true }] : [])] };
}

/** A key is described by `parent.key` or else by `key`. */
function described(schema: JsonSchema, descriptions: Descriptions, parent = ""): JsonSchema {
  const visit = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(visit);
    return typeof value === "object" && value ? described(value as JsonSchema, descriptions, parent) : value;
  };
  const describeKey = ([key, value]: [string, unknown]) => [
    key,
    {
      description: descriptions[`${parent}.${key}`] ?? descriptions[key],
      ...described(value as JsonSchema, descriptions, key),
    },
  ];
  const entries = Object.entries(schema).map(([keyword, value]) => {
    if (keyword === "properties")
      return [keyword, Object.fromEntries(Object.entries(value as object).map(describeKey))];
    return [keyword, keyword === "default" ? value : visit(value)];
  });
  return Object.fromEntries(entries);
}
