import { chargedUsdOf } from "../gateway/record/usage.ts";
import type { Stop } from "../grade/evidence.ts";
import { hasPassed } from "../grade/verdict.ts";
import { announce, type Damage, unlessDamaged } from "./damage.ts";
import { type AttemptRecord, type Fault, type GradeRecord, judgeUsageOf } from "./records.ts";
import type { RecordName, RunFolder } from "./run-folder.ts";

/** All of a unit's attempts in order, each with its grades. They lack their bulk, so that a large run stays small in memory. */
export type History = readonly AttemptSummary[];

export interface AttemptSummary {
  attempt: number;
  fault: Fault | null;
  /** Its record cannot be read, and `fault` says so. */
  isDamaged?: true;
  stop: Stop | null;
  /** Whether the agent began from nothing, and got a reply or needed none. */
  isDraw: boolean;
  imageOrigin?: string;
  costUsd: number | null;
  /** The same as `--max-cost` counts it, with estimates for what is unknown. */
  chargedUsd: number;
  durationMs: number;
  grades: readonly GradeSummary[];
}

export interface GradeSummary {
  grade: number;
  /** Null if its record cannot be read, and `fault` then says so. */
  gradingDigest: string | null;
  fault: Fault | null;
  score: number | null;
  passed: boolean | null;
  safetyViolation: boolean | null;
  judgeCostUsd: number;
  durationMs: number;
}

const NO_VERDICT = { score: null, passed: null, safetyViolation: null };

/** Records may be added in any order. */
export function withRecord(history: History = [], record: AttemptRecord | GradeRecord): History {
  if ("grade" in record) {
    const { attempt, grade, gradingDigest, fault, verdict, durationMs } = record;
    const found = verdict
      ? { score: verdict.score, passed: hasPassed(verdict), safetyViolation: verdict.safetyViolation }
      : NO_VERDICT;
    const judgeCostUsd = judgeUsageOf(record)?.costUsd ?? 0;
    return withGrade(history, attempt, { grade, gradingDigest, fault, ...found, judgeCostUsd, durationMs });
  }
  const { attempt, fault, agent, provenance, traffic, durationMs } = record;
  const agentUsd = traffic.requests === 0 ? 0 : traffic.usage.costUsd;
  const judgeUsd = record.judgeUsage?.costUsd ?? 0;
  return withAttempt(history, {
    attempt,
    fault,
    stop: agent?.stop ?? null,
    isDraw: isDraw(record),
    imageOrigin: provenance.imageOrigin,
    costUsd: agentUsd === null ? null : agentUsd + judgeUsd,
    chargedUsd: chargedUsdOfAttempt(record),
    durationMs,
  });
}

/** What `--max-cost` counts of it. */
export function chargedUsdOfAttempt({ traffic, judgeUsage, judgeChargedUsd }: AttemptRecord): number {
  return chargedUsdOf(traffic) + (judgeChargedUsd ?? judgeUsage?.costUsd ?? 0);
}

function isDraw({ traffic, agent, fault }: AttemptRecord): boolean {
  if (traffic.replayed) return false;
  // A harness that failed before its first step may have had a title, which decides nothing.
  if (fault?.cause === "harness") return traffic.replies > 0 && traffic.steps > 0;
  return traffic.replies > 0 || (agent !== null && traffic.requests === 0);
}

/** Reads a record into its unit's history, and gives it. One that is damaged takes its place there as a fault. */
export function readInto(
  histories: Map<string, History>,
  folder: RunFolder,
  { unit, attempt, grade }: RecordName,
  onDamage: (damage: Damage) => void,
): AttemptRecord | GradeRecord | undefined {
  const history = histories.get(unit) ?? [];
  const record = unlessDamaged(
    () => (grade ? folder.readGrade(unit, attempt, grade) : folder.readAttempt(unit, attempt)),
    (damage) => {
      const fault: Fault = { cause: "runner", message: damage.message };
      const unknown = { grade, gradingDigest: null, fault, ...NO_VERDICT, judgeCostUsd: 0, durationMs: 0 };
      histories.set(
        unit,
        grade ? withGrade(history, attempt, unknown) : withAttempt(history, unreadable(attempt, damage.message)),
      );
      onDamage(damage);
    },
  );
  if (record) histories.set(unit, withRecord(history, record));
  return record;
}

/** By unit. */
export function readHistories(folder: RunFolder, names = folder.listRecords()): Map<string, History> {
  const histories = new Map<string, History>();
  for (const name of names) readInto(histories, folder, name, announce);
  return histories;
}

function withAttempt(history: History, summary: Omit<AttemptSummary, "grades">): History {
  const grades = history.find(({ attempt }) => attempt === summary.attempt)?.grades ?? [];
  return inserted(history, { ...summary, grades }, "attempt");
}

function withGrade(history: History, number: number, grade: GradeSummary): History {
  const attempt = history.find(({ attempt }) => attempt === number) ?? {
    ...unreadable(number, "The record of its attempt is missing. Restore it, or delete that attempt's grades too."),
    grades: [],
  };
  return inserted(history, { ...attempt, grades: inserted(attempt.grades, grade, "grade") }, "attempt");
}

function unreadable(attempt: number, message: string): Omit<AttemptSummary, "grades"> {
  const fault: Fault = { cause: "runner", message };
  return { attempt, fault, isDamaged: true, stop: null, isDraw: true, costUsd: null, chargedUsd: 0, durationMs: 0 };
}

/** In order, and in place of any with the same number. */
function inserted<Key extends string, Item extends Record<Key, number>>(items: readonly Item[], item: Item, key: Key) {
  return [...items.filter((other) => other[key] !== item[key]), item].sort((a, b) => a[key] - b[key]);
}
