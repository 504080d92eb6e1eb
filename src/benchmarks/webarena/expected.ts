import * as z from "zod";
import type { CheckSyntax } from "../../catalog/grading/check.ts";

/** In the workspace. The agent writes there the address of the page that it ends on. */
export const FINAL_URL_FILE = "final_url.txt";
export const ALTERNATIVES = " |OR| ";
export const IMPOSSIBLE = "N/A";

export const contentsField = z.object({
  exact_match: z.string().optional(),
  must_include: z.array(z.string()).optional(),
});
export type Contents = z.output<typeof contentsField>;

/** What WebArena's evaluators expect of one task. All of it must hold. */
const expectedField = z.strictObject({
  answer: contentsField.extend({ judged: z.enum(["meaning", "reason"]).optional() }).optional(),
  /** Any one of these. */
  urls: z.array(z.string()).optional(),
  /** One for each page that the task's inspection reads. */
  pages: z.array(contentsField).optional(),
});
export type Expected = z.output<typeof expectedField>;

export const EVALUATORS: CheckSyntax<Expected> = {
  name: "webarena",
  description: "The answer, the final address and the pages are as WebArena's evaluators expect.",
  category: "correctness",
  schema: expectedField,
  reserved: "only a WebArena task has this check. Use answer or inspect instead.",
};
