import { z } from "zod";
import type { FileEntry } from "./files.ts";
import type { YamlFile } from "./yaml-file.ts";

/** The keys of task.yaml that say how a unit is graded. */
export const gradingFields = {
  checks: z.array(z.strictObject({ file: z.string(), contains: z.string() })).default([]),
};

type GradingFields = z.output<z.ZodObject<typeof gradingFields>>;

export interface Grading extends GradingFields {
  /** The hidden grader/ folder. */
  files: FileEntry[];
}

export function readGrading(file: YamlFile, fields: GradingFields, files: FileEntry[]): Grading {
  if (fields.checks.length === 0) throw file.errorAt(["checks"], "nothing grades this task. Add checks or a judge.");
  return { checks: fields.checks, files };
}

export function needsJudge(grading: Grading): boolean {
  return "judge" in grading;
}
