import { contentOf, type FileEntry } from "../catalog/files/files.ts";
import { remembered } from "../support/remembered.ts";
import type { Unit } from "./plan.ts";

/** All that tells a sandbox which model it has. The first is also the start of `MATRIX_MODEL_IMAGES`. */
const MODEL_VARIABLES = [
  "MATRIX_MODEL",
  "MATRIX_CONTEXT_WINDOW",
  "MATRIX_MAX_OUTPUT_TOKENS",
  "OPENAI_BASE_URL",
  "ANTHROPIC_BASE_URL",
  "GOOGLE_GEMINI_BASE_URL",
];

/** These run once the agent has stopped, and the model that they are told of is the judge. */
const AFTER_THE_AGENT = new Set(["grading", "inspection"]);

/**
 * Whether the unit's harness calls no model, and nothing that the unit is given asks which one it has. `api: none` alone
 * does not say so, since such a harness is still told the model. What an `install` or an `agent` runs cannot be read here.
 */
export function ignoresModel({ harness, task }: Pick<Unit, "harness" | "task">): boolean {
  return needsNoModel(harness) && !namesModel(task);
}

/** The harness's part of that. */
export function needsNoModel(harness: Unit["harness"]): boolean {
  return harness.api === "none" && !harness.agent && !harness.install && !namesModel(harness);
}

/** A whole benchmark may share one list of files. */
const ANSWERS = new WeakMap<object, boolean>();

/** Every text and file of a definition, so that a new field counts by default. */
function namesModel(value: unknown): boolean {
  if (typeof value === "string" || Buffer.isBuffer(value)) return MODEL_VARIABLES.some((name) => value.includes(name));
  if (typeof value !== "object" || value === null) return false;
  return remembered(ANSWERS, value, () =>
    isFile(value)
      ? namesModel(contentOf(value))
      : Object.entries(value).some(([key, part]) => !AFTER_THE_AGENT.has(key) && namesModel(part)),
  );
}

function isFile(value: object): value is FileEntry & { type: "file" | "inline" } {
  return "type" in value && (value.type === "inline" ? "content" in value : "firstRead" in value);
}
