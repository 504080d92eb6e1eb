import type { Check } from "../../catalog/grading/check.ts";
import type { Trajectory } from "../../gateway/record/trajectory.ts";
import { isObject } from "../../support/json.ts";
import type { Call } from "../checks/calls.ts";
import type { Submission } from "../checks/kind.ts";
import type { Evidence } from "../evidence.ts";
import type { Verdict } from "../verdict.ts";
import type { Attribution } from "./labels.ts";

/** All that the rules know of a unit that did not pass. */
export interface FailedUnit extends Omit<Submission, "trajectory"> {
  submission: Submission;
  verdict: Verdict;
  stop: Evidence["stop"];
  /** The correctness checks that count, and that it failed. */
  failedChecks: Check[];
  trajectory: Trajectory;
  calls: Call[];
  /** Of the main thread. */
  lastStep: number | null;
}

/** Gives nothing unless the evidence settles it. */
export type Rule = (failure: FailedUnit) => Attribution | undefined | Promise<Attribution | undefined>;

/** Whether a reply denies or doubts anything, so that it cannot be taken for a plain claim. */
export function isHedged(text: string): boolean {
  return /\b(no|not|never|cannot|unable|fail\w*|errors?|sorry|but|if|once|will|would)\b|n['’]t\b|['’]ll\b|[?？]|无法|未能|没有|失败/i.test(
    text,
  );
}

/** What a call of a shell was to run. Empty for any other call. */
export function commandOf({ kind, arguments: input }: Call): string {
  return kind === "shell" && isObject(input) ? [input.command ?? input.cmd].flat().join(" ") : "";
}
