import * as z from "zod";
import { TOP_LEVEL } from "../../catalog/tasks/tag-levels.ts";
import { readForeign, scoreField } from "../../results/foreign-file.ts";
import { type Aggregate, RECORD_FORMAT } from "../../results/records.ts";

const name = z.string().trim().min(1).max(200);
const count = z.int().nonnegative().max(1e9).nullable().default(null);

const submission = z.preprocess(
  (data) => {
    if (typeof data !== "object" || data === null) return data;
    return { ...data, by: Object.fromEntries(Object.entries(data).filter(([key]) => key.startsWith("by_"))) };
  },
  z.object({
    overall: scoreField,
    run: name.default("pawbench"),
    model: name,
    harness: name,
    scripted: z.boolean().default(false),
    updated: z.string().default(""),
    tasks: count,
    tasks_errored: count,
    tasks_missing: count,
    by: z.record(z.string(), z.record(z.string(), scoreField)),
  }),
);

export default function readSubmission(path: string): Aggregate {
  const { by, tasks_errored, tasks_missing, ...fields } = readForeign(path, submission, "a PawBench submission");
  const tags = Object.entries(by).filter(([, means]) => Object.keys(means).length > 0);
  return {
    format: RECORD_FORMAT,
    ...fields,
    errored: tasks_errored,
    missing: tasks_missing,
    byTag: Object.fromEntries(tags.map(([key, means]) => [key.slice("by_".length).replace(/_top$/, TOP_LEVEL), means])),
  };
}
