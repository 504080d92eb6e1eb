import * as z from "zod";
import { LABELS, MEANINGS } from "../../grade/attribution/labels.ts";
import { scoreField } from "../../results/foreign-file.ts";
import { RECORD_FORMAT } from "../../results/records.ts";

// These hold what paths, joins and scores rest on. Loading the records into a store checks their other fields.

const format = z.int().max(RECORD_FORMAT, "was written by a newer matrix, so upgrade this one");
const unit = z.string().regex(/^[0-9a-f]{1,64}$/, "expected a unit's id");
const number = z.int().positive().max(1_000_000);
const entry = z.looseObject({ name: z.string(), digest: z.string(), tags: z.record(z.string(), z.array(z.string())) });
const attribution = { label: z.enum(Object.keys(MEANINGS)), step: z.int().nullable(), detail: z.string() };

export const planSchema = z
  .looseObject({
    format,
    createdAt: z.iso.datetime(),
    models: z.array(entry.extend({ scripted: z.boolean(), settings: z.looseObject({}) })),
    harnesses: z.array(entry),
    tasks: z.array(entry.extend({ gradingDigest: z.string(), source: z.string(), prompt: z.string() })),
    units: z.array(z.looseObject({ unit, model: z.string(), harness: z.string(), task: z.string(), repeat: number })),
  })
  .refine((plan) => {
    const lists = [plan.models, plan.harnesses, plan.tasks];
    const [models, harnesses, tasks] = lists.map((list) => new Set(list.map(({ name }) => name)));
    return (
      [models, harnesses, tasks].every((names, index) => names?.size === lists[index]?.length) &&
      new Set(plan.units.map((key) => key.unit)).size === plan.units.length &&
      plan.units.every(({ model, harness, task }) => models?.has(model) && harnesses?.has(harness) && tasks?.has(task))
    );
  }, "it must list each unit, and each unit's model, harness and task, once");

/** A record must be the one that its file's name says. */
export function recordSchema(file: string) {
  const [id = "", attempt, grade] = file.split(".");
  const record = z.looseObject({ format, unit: z.literal(id), attempt: z.literal(Number(attempt)) });
  if (file.endsWith(".attempt.json")) return record;
  if (file.endsWith(".label.json")) {
    return record.extend({ ...attribution, source: z.enum(Object.keys(LABELS)).exclude(["rule"]) });
  }
  const verdict = z.looseObject({ score: scoreField, attribution: z.object(attribution).optional() });
  return record.extend({ grade: z.literal(Number(grade)), verdict: verdict.nullable() });
}

export const aggregateSchema = z.object({
  format,
  run: z.string(),
  model: z.string(),
  harness: z.string(),
  scripted: z.boolean(),
  updated: z.string(),
  tasks: z.int().nullable(),
  errored: z.int().nullable(),
  missing: z.int().nullable(),
  overall: scoreField,
  byTag: z.record(z.string(), z.record(z.string(), scoreField)),
});
