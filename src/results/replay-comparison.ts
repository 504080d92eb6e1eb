import type { Usage } from "../gateway/record/trajectory.ts";
import type { Mark } from "../grade/verdict.ts";
import { unlessDamaged } from "./damage.ts";
import { readHistories } from "./history.ts";
import { type Fault, judgeUsageOf, type ReplayRecord } from "./records.ts";
import { folderNamed } from "./replay-folder.ts";
import type { RunFolder } from "./run-folder.ts";
import { statusOf } from "./status.ts";

/** How one attempt came out. */
export interface Side {
  model: string;
  scripted: boolean;
  score: number | null;
  fault: Fault | null;
  /** Of all threads. */
  steps: number;
  usage: Usage;
  agentMs: number | null;
  checks: Mark[];
}

export interface ReplayComparison extends Omit<ReplayRecord, "shownModel"> {
  /** For `matrix show`. */
  id: string;
  /** Null if its run has been deleted. */
  recorded: Side | null;
  now: Side;
  /** Null unless both have a score. */
  sameScore: boolean | null;
  /** What this replay itself cost, its judges included. Null if unknown. */
  paidUsd: number | null;
}

/** A replay beside the attempt that it replayed. Nothing if it ended before its agent did. */
export function compareReplay(resultsPath: string, folder: RunFolder): ReplayComparison | undefined {
  const [unit, { grade } = { grade: 0 }] = [...folder.latestRecords()][0] ?? [];
  const attempt = unit === undefined ? undefined : folder.readAttempt(unit, 1);
  if (!attempt?.replay) return undefined;
  const { shownModel: _, ...replay } = attempt.replay;
  const recorded = sideOf(folderNamed(resultsPath, replay.of.run), replay.of.unit, replay.of.attempt);
  const now = sideOf(folder, attempt.unit, 1) as Side;

  const { usage, replayed } = attempt.traffic;
  const judgeUsd = judgeUsageOf(grade ? folder.readGrade(attempt.unit, 1, grade) : undefined)?.costUsd ?? 0;
  const liveUsd = usage.costUsd === null ? null : Math.max(0, usage.costUsd - (replayed?.costUsd ?? 0));
  const paidUsd =
    replay.mode === "repeat" ? 0 : liveUsd === null ? null : liveUsd + judgeUsd + (attempt.judgeUsage?.costUsd ?? 0);
  const sameScore =
    typeof recorded?.score === "number" && now.score !== null ? Math.abs(recorded.score - now.score) < 1e-9 : null;
  return { id: folder.run, ...replay, recorded, now, sameScore, paidUsd };
}

function sideOf(folder: RunFolder, unit: string, number: number): Side | null {
  const names = folder.listRecords().filter((name) => name.unit === unit && name.attempt <= number);
  const history = readHistories(folder, names).get(unit);
  const attempt = history?.at(-1);
  if (attempt?.attempt !== number || attempt.isDamaged) return null;
  const { model, task, traffic, agent } = folder.readAttempt(unit, number);
  const plan = unlessDamaged(() => folder.readPlan());
  const entry = plan?.tasks.find(({ name }) => name === task);
  if (!plan || !entry) return null;
  const { score, fault, grade } = statusOf(entry, history);
  // Without a score, a grade of the checks alone can still be compared.
  const marked = fault ? attempt.grades.findLast((other) => !other.fault)?.grade : grade;
  return {
    model,
    scripted: plan.models.find(({ name }) => name === model)?.scripted ?? false,
    score,
    fault,
    steps: traffic.replies,
    usage: traffic.usage,
    agentMs: agent?.durationMs ?? null,
    checks: marked ? (folder.readGrade(unit, number, marked).verdict?.marks ?? []) : [],
  };
}
