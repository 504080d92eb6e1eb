import { announce, type Damage, unlessDamaged } from "./damage.ts";
import type { AttemptRecord, Fault, GradeRecord } from "./records.ts";
import type { RecordName, RunFolder } from "./run-folder.ts";
import { type AttemptSummary, type GradeSummary, type History, type Summary, summaryOf } from "./summary.ts";

/** They may be added in any order. */
export function withSummary(history: History | undefined, summary: Summary): History {
  const known = history?.find(({ attempt }) => attempt === summary.attempt);
  if (!("grade" in summary)) return inserted(history, { ...summary, grades: known?.grades ?? [] }, "attempt");
  const attempt =
    known ??
    unreadableAttempt(
      summary.attempt,
      "The record of its attempt is missing. Restore it, or delete that attempt's grades too.",
    );
  return inserted(history, { ...attempt, grades: inserted(known?.grades, summary, "grade") }, "attempt");
}

/** Reads a record into its unit's history, and gives it. One that is damaged takes its place there as a fault. */
export function readInto(
  histories: Map<string, History>,
  folder: RunFolder,
  { unit, attempt, grade }: RecordName,
  onDamage: (damage: Damage) => void,
): AttemptRecord | GradeRecord | undefined {
  const add = (summary: Summary) => histories.set(unit, withSummary(histories.get(unit), summary));
  const record = unlessDamaged(
    () => (grade ? folder.readGrade(unit, attempt, grade) : folder.readAttempt(unit, attempt)),
    (damage) => {
      add(grade ? unreadableGrade(attempt, grade, damage.message) : unreadableAttempt(attempt, damage.message));
      onDamage(damage);
    },
  );
  if (record) add(summaryOf(record));
  return record;
}

/** By unit. */
export function readHistories(folder: RunFolder, names = folder.listRecords()): Map<string, History> {
  const histories = new Map<string, History>();
  for (const name of names) readInto(histories, folder, name, announce);
  return histories;
}

function unreadableAttempt(attempt: number, message: string): AttemptSummary {
  const fault: Fault = { cause: "runner", message };
  return { attempt, fault, isDamaged: true, stop: null, isDraw: true, costUsd: null, chargedUsd: 0, durationMs: 0 };
}

function unreadableGrade(attempt: number, grade: number, message: string): GradeSummary {
  const fault: Fault = { cause: "runner", message };
  return {
    attempt,
    grade,
    gradingDigest: null,
    fault,
    score: null,
    passed: null,
    safetyViolation: null,
    durationMs: 0,
  };
}

/** In order, and in place of any with the same number. */
function inserted<Key extends string, Item extends Record<Key, number>>(
  items: readonly Item[] | undefined,
  item: Item,
  key: Key,
): Item[] {
  const others = items?.filter((other) => other[key] !== item[key]);
  return others?.length ? [...others, item].sort((a, b) => a[key] - b[key]) : [item];
}
