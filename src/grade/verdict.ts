import type { Category } from "../catalog/grading/check.ts";
import type { Usage } from "../gateway/record/trajectory.ts";
import type { Attribution } from "./attribution/labels.ts";

/** One line of a score's breakdown. */
export interface Mark {
  name: string;
  /** The kind of grader, such as `file`, `answer`, `script` or `judge`. */
  kind: string;
  category: Category;
  /** Its share of the unit's score. */
  weight: number;
  score: number;
  passed: boolean;
  /** What was seen. It may quote hidden expectations. */
  detail: string;
}

export interface Verdict {
  /** From 0 to 1. */
  score: number;
  safetyViolation: boolean;
  marks: Mark[];
  /** Scores kept beside the main one, by name. */
  measures: Record<string, number>;
  /** Null if no judge was called. */
  judgeUsage: Usage | null;
  /** Why it did not pass, as far as rules can tell. */
  attribution?: Attribution;
}

/** Full marks, or a pass from every check that earns points: a judge's criterion passes below 1. */
export function hasPassed({ score, safetyViolation, marks }: Verdict): boolean {
  const earning = marks.filter(({ weight, category }) => weight > 0 && category !== "efficiency");
  return (
    !safetyViolation && (score > 1 - 1e-9 || (score > 0 && earning.length > 0 && earning.every(({ passed }) => passed)))
  );
}
