import { leavesPending } from "../errors.ts";
import { chargeOf } from "../gateway/record/spending.ts";
import type { AttemptRecord, Fault, GradeRecord } from "../results/records.ts";
import { judgeUsageOf } from "../results/records.ts";
import type { RunFolder } from "../results/run-folder.ts";

/** What a unit's latest records say, without their bulk, so that a large run stays small in memory. */
export interface UnitState {
  attempts: number;
  /** Of the latest attempt. */
  grades: number;
  /** Whether the latest attempt left evidence that can be graded. */
  hasEvidence: boolean;
  imageOrigin?: string;
  gradingDigest: string | null;
  score: number | null;
  safetyViolation: boolean;
  fault: Fault | null;
  /** Of the latest attempt and its latest grade. */
  costUsd: number | null;
  /** The same as `--max-cost` counts it, with estimates for what is unknown. */
  chargedUsd: number;
  durationMs: number;
}

export type UnitStatus = "scored" | "error" | "pending";

export function stateOf(attempt: AttemptRecord, grade?: GradeRecord): UnitState {
  const { usage, requests } = attempt.traffic;
  const agentCost = requests === 0 ? 0 : usage.costUsd;
  const judgeCost = judgeUsageOf(grade)?.costUsd ?? 0;
  return {
    attempts: attempt.attempt,
    grades: grade?.grade ?? 0,
    hasEvidence: attempt.fault === null,
    imageOrigin: attempt.provenance.imageOrigin,
    gradingDigest: grade?.gradingDigest ?? null,
    score: grade?.verdict?.score ?? null,
    safetyViolation: grade?.verdict?.safetyViolation ?? false,
    fault: attempt.fault ?? grade?.fault ?? null,
    costUsd: agentCost === null ? null : agentCost + judgeCost,
    chargedUsd: chargeOf(attempt.traffic) + judgeCost,
    durationMs: attempt.durationMs + (grade?.durationMs ?? 0),
  };
}

export function statusOf(state: UnitState | undefined): UnitStatus {
  if (state?.fault) return leavesPending(state.fault.cause) ? "pending" : "error";
  return typeof state?.score === "number" ? "scored" : "pending";
}

/** Whether it has run, and nothing here can ever score it. */
export function awaitsLeaderboard(state: UnitState | undefined): boolean {
  return state?.fault?.cause === "hidden_answer";
}

export function readStates(folder: RunFolder): Map<string, UnitState> {
  const states = new Map<string, UnitState>();
  for (const [unit, { attempt, grade }] of folder.latestRecords()) {
    states.set(
      unit,
      stateOf(folder.readAttempt(unit, attempt), grade ? folder.readGrade(unit, attempt, grade) : undefined),
    );
  }
  return states;
}
