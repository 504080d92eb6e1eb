import { readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { type Exchange, readExchanges } from "../gateway/record/exchanges.ts";
import type { Traffic, Trajectory } from "../gateway/record/trajectory.ts";
import { totalSpent, UNKNOWN_TOKENS } from "../gateway/record/usage.ts";
import { trajectoryFrom } from "../gateway/replay/recorded-calls.ts";
import {
  type AttemptRecord,
  type PlanEntry,
  type PlanRecord,
  RECORD_FORMAT,
  type TaskEntry,
  type UnitKey,
} from "../results/records.ts";
import type { RunFolder } from "../results/run-folder.ts";
import { writeJson } from "../support/atomic-file.ts";
import { MATRIX_VERSION } from "../support/version.ts";
import type { Share } from "./prepare/share.ts";
import { stateAfter, type UnitState } from "./unit-state.ts";

const EXCHANGES = /^(?<unit>[0-9a-f]+)\.(?<attempt>\d+)\.exchanges\.jsonl$/;
/** Labels are left alone, since they are written without the run's lock. */
const HALF_WRITTEN = /(?<!\.label)\.json\.[^.]+\.tmp$/;

/**
 * Tidies up after a start that was killed. An attempt that had called its model gets the record that it lacks, so that
 * what it spent is counted. The caller holds the run's lock, and has not yet replaced its plan.
 */
export async function recoverRun(folder: RunFolder, states: Map<string, UnitState>, share: Share): Promise<void> {
  const cutOff = new Set<string>();
  for (const { parentPath, name } of [folder.path, folder.recordsPath, folder.evidencePath].flatMap(entriesOf)) {
    // Another shard may be writing it.
    if (!share.has(name.split(".", 1).join())) continue;
    if (HALF_WRITTEN.test(name)) rmSync(join(parentPath, name), { force: true });
    const { unit, attempt } = EXCHANGES.exec(name)?.groups ?? {};
    if (unit && Number(attempt) === nextAttempt(states.get(unit))) cutOff.add(unit);
  }
  const plan = cutOff.size > 0 && folder.readPlan();
  if (!plan) return;
  for (const key of plan.units.filter(({ unit }) => cutOff.has(unit))) {
    const record = await recoverAttempt(folder, plan, key, nextAttempt(states.get(key.unit)));
    const task = plan.tasks.find(({ name }) => name === key.task) as TaskEntry;
    states.set(key.unit, stateAfter(task, states.get(key.unit), record));
  }
}

function entriesOf(path: string) {
  return statSync(path, { throwIfNoEntry: false }) ? readdirSync(path, { withFileTypes: true }) : [];
}

function nextAttempt(state: UnitState | undefined): number {
  return (state?.attempts ?? 0) + 1;
}

async function recoverAttempt(folder: RunFolder, plan: PlanRecord, key: UnitKey, attempt: number) {
  const paths = folder.evidencePaths(key.unit, attempt);
  // A power cut can leave anything in a file that was never flushed.
  const exchanges = await readExchanges(paths.exchanges).catch(() => []);
  const trajectory = trajectoryFrom(exchanges, plan.tasks.find(({ name }) => name === key.task)?.prompt ?? "");
  const durationMs = exchanges.reduce((end, call) => Math.max(end, call.startMs + call.durationMs), 0);
  const digestIn = (entries: PlanEntry[], wanted: string) => entries.find(({ name }) => name === wanted)?.digest ?? "";
  const record: AttemptRecord = {
    format: RECORD_FORMAT,
    run: folder.run,
    ...key,
    attempt,
    startedAt: new Date(statSync(paths.exchanges).mtimeMs - durationMs).toISOString(),
    durationMs,
    fault: { cause: "interrupted", message: "the run ended before this attempt was saved" },
    agent: null,
    traffic: trafficIn(exchanges, trajectory),
    provenance: {
      matrixVersion: MATRIX_VERSION,
      modelDigest: digestIn(plan.models, key.model),
      harnessDigest: digestIn(plan.harnesses, key.harness),
      taskDigest: digestIn(plan.tasks, key.task),
      image: null,
      engine: "unknown",
    },
  };
  // It may be only a part, and may be what filled the disk.
  rmSync(paths.workspace, { force: true });
  await writeJson(paths.trajectory, trajectory);
  await folder.saveAttempt(record);
  return record;
}

function trafficIn(exchanges: readonly Exchange[], { steps }: Trajectory): Traffic {
  const unknown = { usage: { ...UNKNOWN_TOKENS, costUsd: null }, chargedUsd: 0 };
  const main = steps.filter(({ thread }) => thread === 0);
  return {
    ...totalSpent(exchanges.flatMap(({ spent = unknown, probes = [] }) => [spent, ...probes])),
    replies: steps.length,
    steps: main.length,
    toolCalls: main.flatMap(({ toolCalls }) => toolCalls).length,
    toolErrors: null,
    retries: 0,
    waitedMs: 0,
    dropped: [],
  };
}
