import * as z from "zod";
import { MAX_TIMEOUT_SECONDS } from "../../catalog/tasks/task.ts";

const label = z.union([z.string().trim(), z.number().transform(String)]).nullish();
const labels = z.preprocess((value) => [value ?? []].flat(), z.array(z.string().trim()));
const modality = z
  .preprocess(
    (value) => (typeof value === "object" && value !== null ? value : { type: value }),
    z.object({ type: label, channels: labels.optional() }),
  )
  .optional();
const weight = z.number().nonnegative().default(0.5);

/** `{ path, content }` is written into the workspace, and `{ source, dest }` is copied there. */
const workspaceFile = z.union(
  [z.object({ path: z.string(), content: z.string() }), z.object({ source: z.string(), dest: z.string() })],
  "expected source and dest, or path and content",
);
export type WorkspaceFile = z.output<typeof workspaceFile>;

const session = z.preprocess(
  (value) => (typeof value === "string" ? { prompt: value } : value),
  z.object({
    id: label,
    prompt: z.string().trim().min(1, "is empty. Say what the agent should do"),
    new_session: z.boolean().default(false),
  }),
);

/** Other keys are descriptions, which each benchmark adds freely. */
export const frontMatterFields = z.object({
  id: label,
  category: label,
  subcategory: label,
  grading_type: z
    .string()
    .toLowerCase()
    .pipe(z.enum(["automated", "llm_judge", "hybrid"]))
    .default("automated"),
  grading_weights: z
    .preprocess(
      // Some tasks write each weight as an item of a list.
      (value) => (Array.isArray(value) ? Object.assign({}, ...value) : (value ?? {})),
      z.object({ automated: weight, llm_judge: weight }),
    )
    .prefault({}),
  timeout_seconds: z.number().positive().max(MAX_TIMEOUT_SECONDS).default(120),
  workspace_files: z.array(workspaceFile).nullish(),
  sessions: z.array(session).max(1000).nullish(),
  modality: modality.catch(undefined),
  labels: z
    .object({
      scenario: label,
      capabilities: labels.optional(),
      complexity: label,
      modality,
      environment: label,
    })
    .optional(),
});

export type FrontMatter = z.output<typeof frontMatterFields>;
