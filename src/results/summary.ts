import type { Usage } from "../gateway/record/trajectory.ts";
import { chargedUsdOf } from "../gateway/record/usage.ts";
import { type Label, UNEXPLAINED } from "../grade/attribution/labels.ts";
import type { Stop } from "../grade/evidence.ts";
import { hasPassed } from "../grade/verdict.ts";
import { type AttemptRecord, type Fault, type GradeRecord, judgeUsageOf } from "./records.ts";

/** All of a unit's attempts in order, each with its grades. They lack their bulk, so that a large run stays small in memory. */
export type History = readonly (AttemptSummary & { grades: readonly GradeSummary[] })[];

export interface AttemptSummary {
  attempt: number;
  fault: Fault | null;
  /** Its record cannot be read, and `fault` says so. */
  isDamaged?: true;
  stop: Stop | null;
  /** Whether the agent began from nothing, and got a reply or needed none. */
  isDraw: boolean;
  anyModel?: true;
  imageOrigin?: string;
  costUsd: number | null;
  /** The same as `--max-cost` counts it, with estimates for what is unknown. */
  chargedUsd: number;
  durationMs: number;
  /** Absent if its record cannot be read. */
  measured?: Measured;
}

/** What the view `units` shows of an attempt, beside its status. */
interface Measured {
  startedAt: string;
  agentMs?: number;
  waitedMs: number;
  replies: number;
  steps: number;
  toolCalls: number;
  toolErrors: number | null;
  retries: number;
  /** The kinds of thing that the model went without, of `LOSSES`. */
  lost?: string;
  usage: Usage;
  replayedUsd?: number | null;
  /** Absent if no judge was called, and null if its price is unknown. */
  judgeUsd?: number | null;
}

export interface GradeSummary {
  attempt: number;
  grade: number;
  /** Null if its record cannot be read, and `fault` then says so. */
  gradingDigest: string | null;
  fault: Fault | null;
  score: number | null;
  passed: boolean | null;
  safetyViolation: boolean | null;
  measures?: Record<string, number>;
  /** What the rules said, if it did not pass. */
  label?: Label;
  /** Absent if no judge was called, and null if its price is unknown. */
  judgeUsd?: number | null;
  durationMs: number;
}

/** The first words of those entries of `dropped` that can change what a model does. */
const LOSSES = ["reasoning", "content", "setting"];

export type Summary = AttemptSummary | GradeSummary;

export function summaryOf(record: AttemptRecord | GradeRecord): Summary {
  return "grade" in record ? gradeSummaryOf(record) : attemptSummaryOf(record);
}

function gradeSummaryOf(record: GradeRecord): GradeSummary {
  const { attempt, grade, gradingDigest, fault, verdict, durationMs } = record;
  const passed = verdict && hasPassed(verdict);
  return {
    attempt,
    grade,
    gradingDigest,
    fault,
    score: verdict?.score ?? null,
    passed,
    safetyViolation: verdict?.safetyViolation ?? null,
    measures: verdict?.measures,
    label: verdict && !passed ? (verdict.attribution ?? UNEXPLAINED).label : undefined,
    judgeUsd: judgeUsageOf(record)?.costUsd,
    durationMs,
  };
}

function attemptSummaryOf(record: AttemptRecord): AttemptSummary {
  const { attempt, fault, agent, provenance, traffic, durationMs, anyModel } = record;
  const { waitedMs, replies, steps, toolCalls, toolErrors, retries, usage } = traffic;
  const agentUsd = traffic.requests === 0 ? 0 : usage.costUsd;
  const judgeUsd = record.judgeUsage?.costUsd;
  return {
    attempt,
    fault,
    stop: agent?.stop ?? null,
    isDraw: isDraw(record),
    anyModel,
    imageOrigin: provenance.imageOrigin,
    costUsd: agentUsd === null ? null : agentUsd + (judgeUsd ?? 0),
    chargedUsd: chargedUsdOfAttempt(record),
    durationMs,
    measured: {
      startedAt: record.startedAt,
      agentMs: agent?.durationMs,
      waitedMs,
      replies,
      steps,
      toolCalls,
      toolErrors,
      retries,
      lost: LOSSES.filter((kind) => traffic.dropped.some((what) => what.startsWith(`${kind} `))).join() || undefined,
      usage,
      replayedUsd: traffic.replayed?.costUsd,
      judgeUsd,
    },
  };
}

/** What `--max-cost` counts of it. */
export function chargedUsdOfAttempt({ traffic, judgeUsage, judgeChargedUsd }: AttemptRecord): number {
  return chargedUsdOf(traffic) + (judgeChargedUsd ?? judgeUsage?.costUsd ?? 0);
}

function isDraw({ traffic, agent, fault, cutOffUnrecorded }: AttemptRecord): boolean {
  if (traffic.replayed) return false;
  // A harness that failed before its first step may have had a title, which decides nothing.
  if (fault?.cause === "harness") return traffic.replies > 0 && traffic.steps > 0;
  return traffic.replies > 0 || ((agent !== null || cutOffUnrecorded === true) && traffic.requests === 0);
}
