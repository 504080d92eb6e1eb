import { BENCHMARKS } from "../benchmarks/index.ts";
import type { TaskEntry } from "../results/records.ts";

/** How much is published: only scores, the agents' work too, or even what gives the answers away. */
export type Disclosure = "scores" | "work" | "answers";

/** Data sets whose terms forbid publishing their questions and answers. By tag, which their variants inherit. */
const GATED_SOURCES = BENCHMARKS.filter(({ isGated }) => isGated).map(({ name }) => name);

/** Why a task's prompt, and all work on it, is left out. Null if it is not. */
export function reasonToHide(task: TaskEntry, disclosure: Disclosure): "scores-only" | "gated" | null {
  if (disclosure === "scores") return "scores-only";
  return disclosure === "work" && task.tags.source?.some((source) => GATED_SOURCES.includes(source)) ? "gated" : null;
}
