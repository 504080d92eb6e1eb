import * as z from "zod";
import { nameField } from "../../catalog/yaml/fields.ts";
import { contentsField, IMPOSSIBLE } from "./expected.ts";

const answers = contentsField.extend({
  fuzzy_match: z.union([z.literal(IMPOSSIBLE), z.array(z.string()), z.string().transform((text) => [text])]).optional(),
});

const page = z.object({
  url: z.string(),
  locator: z.string().trim().default(""),
  prep_actions: z.array(z.string()).default([]),
  required_contents: contentsField,
});

/** What belongs to an evaluator that the task does not use is often a leftover, and is not looked at. */
const evaluation = z.preprocess(
  (written) => {
    const { eval_types, reference_answers, reference_url, program_html, ...notes } = Object(written);
    const usedBy = (type: string, value: unknown) => ([eval_types].flat().includes(type) && value) || undefined;
    return {
      ...notes,
      eval_types,
      reference_answers: usedBy("string_match", reference_answers),
      reference_url: usedBy("url_match", reference_url),
      program_html: usedBy("program_html", program_html),
    };
  },
  z.object({
    eval_types: z.array(z.string()).min(1, "is empty, so nothing grades this task. Add an evaluator"),
    reference_answers: answers.optional(),
    reference_url: z.string().optional(),
    program_html: z.array(page).default([]),
    string_note: z.string().nullish(),
    url_note: z.string().nullish(),
  }),
);

export const webarenaRow = z.object({
  task_id: z.union([z.int().transform(String), z.string().max(100)], "expected a number").pipe(nameField),
  sites: z.array(z.string().toLowerCase()).default([]),
  intent: z.string().regex(/\S/, "is empty. Say what the agent should do"),
  intent_template_id: z.union([z.number(), z.string()]).nullish(),
  start_url: z.string().trim(),
  storage_state: z.string().nullish(),
  geolocation: z.unknown().optional(),
  require_reset: z.boolean().nullish(),
  eval: evaluation,
});

export type WebarenaRow = z.output<typeof webarenaRow>;
export type Evaluation = WebarenaRow["eval"];
export type Page = z.output<typeof page>;
