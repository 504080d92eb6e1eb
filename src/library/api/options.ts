/** A program's options get the checks that flags get, as JavaScript callers have no compiler to stop a typo. */
import { resolve } from "node:path";
import * as z from "zod";
import { isFolder } from "../../catalog/files/definition-file.ts";
import { explainIssues } from "../../catalog/yaml/schema-issues.ts";
import { InputError } from "../../support/errors.ts";

/** Has the compiler ask for a schema for each option. */
export type FieldsFor<Options> = Record<keyof Options, z.ZodType>;

export const names = z.array(z.string().trim().min(1)).min(1, "is empty. Give a name, or leave it out").optional();
export const conditions = z.array(z.string()).optional();

/** Absolute, so that a run is not moved when its program changes directory. */
export const project = z
  .string()
  .default(".")
  .transform((folder) => resolve(folder))
  .refine(isFolder, { error: ({ input }) => `there is no folder at ${input}. Check the path` });

export function parseOptions<Schema extends z.ZodType>(schema: Schema, options: unknown): z.output<Schema> {
  const result = schema.safeParse(options, { reportInput: true });
  if (result.success) return result.data;
  const problems = explainIssues(result.error.issues, schema);
  throw new InputError(problems.map(({ path, message }) => `${["options", ...path].join(".")}: ${message}`).join("\n"));
}
