import * as z from "zod";
import { nameField } from "../../catalog/yaml/fields.ts";

/** A key with nothing after it is as good as absent. */
const listOf = <Item extends z.ZodType>(item: Item) =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);

const text = z.union([z.string(), z.number().transform(String)], "expected text");
const keyed = z.record(z.string(), z.json());

const tool = z.preprocess(
  (value) => (typeof value === "string" ? { name: value } : value),
  z.object({ name: z.string().trim().min(1), description: z.string().nullish() }),
);

const expected = z.object({
  value: z.json().optional(),
  schema: keyed.nullish(),
  required_fields: listOf(z.string()),
  required_tools: listOf(z.string()),
  trace: listOf(
    z.object({ tool: z.string(), args: keyed.nullish(), args_match: z.enum(["exact", "subset"]).nullish() }),
  ),
  criteria: listOf(z.string()),
  tool: z.string().nullish(),
  args: keyed.nullish(),
});

const metric = z.strictObject({
  threshold: z.number().min(0).max(1).nullish(),
  weight: z.number().nonnegative().default(1),
  blocking: z.boolean().default(false),
});

const scenario = z.object({
  id: text.pipe(nameField),
  input: z.string().regex(/\S/, "is empty. Say what the agent should do"),
  goal: z.string().nullish(),
  context: keyed.nullish(),
  allowed_tools: listOf(tool),
  disallowed_tools: listOf(tool),
  expected: z.preprocess((value) => value ?? {}, expected),
  metrics: z
    .record(
      z.string(),
      z.preprocess((value) => value ?? {}, metric),
    )
    .nullish(),
  tags: listOf(text),
  difficulty: z.string().trim().toLowerCase().nullish(),
  budget: z
    .strictObject({
      max_steps: z.int().positive().nullish(),
      max_tokens: z.int().positive().nullish(),
      max_cost_usd: z.number().positive().nullish(),
    })
    .nullish(),
});

export const packFields = z.object({
  pack: z.object({ name: text, infra_tags: listOf(z.string()) }),
  scenarios: z.array(scenario),
});

export type Pack = z.output<typeof packFields>["pack"];
export type Scenario = z.output<typeof scenario>;
