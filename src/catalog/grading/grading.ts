import type { FileEntry } from "../files/files.ts";
import type { Check } from "./check.ts";
import type { Judging } from "./judge.ts";

export interface Grading {
  checks: Check[];
  judge?: Judging;
  /** The hidden grader/ folder. */
  files: FileEntry[];
  /** The functions of its `custom` checks, by name. The digest stands for the function in the task's grading digest. */
  custom?: Record<string, SuppliedCheck & { digest: string }>;
}

/** A function that a program supplies through the library. What it gets and returns is the grader's business. */
export interface SuppliedCheck {
  check(work: object): unknown;
  version?: string;
}

export function needsJudge(grading: Grading): boolean {
  return grading.judge !== undefined;
}
