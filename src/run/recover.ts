import { readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { type Exchange, readExchanges } from "../gateway/record/exchanges.ts";
import { storeTraffic } from "../gateway/record/stored-traffic.ts";
import type { Traffic, Trajectory } from "../gateway/record/trajectory.ts";
import { totalSpent, UNKNOWN_TOKENS } from "../gateway/record/usage.ts";
import { trajectoryFrom } from "../gateway/replay/recorded-calls.ts";
import {
  type AttemptRecord,
  type PlanEntry,
  type PlanRecord,
  RECORD_FORMAT,
  type UnitKey,
} from "../results/records.ts";
import type { RunFolder } from "../results/run-folder.ts";
import { isWriterDead } from "../support/atomic-file.ts";
import { MATRIX_VERSION } from "../support/version.ts";
import type { Share } from "./prepare/share.ts";
import { stateAfter, type UnitState } from "./unit-state.ts";

const EXCHANGES = /^(?<unit>[0-9a-f]+)\.(?<attempt>\d+)\.exchanges\.jsonl$/;
/** Labels are left alone, since they are written without the run's lock. */
const HALF_WRITTEN = /(?<!\.label)\.jsonl?\.[^.]+\.tmp$/;

/**
 * Tidies up after a start that was killed. An attempt that had called its model gets the record that it lacks, so that
 * what it spent is counted. The caller holds the run's lock, and has not yet replaced its plan.
 */
export async function recoverRun(folder: RunFolder, states: Map<string, UnitState>, share: Share): Promise<void> {
  const files = [folder.path, folder.recordsPath, folder.evidencePath]
    .flatMap(entriesOf)
    // Another shard may be writing the others.
    .filter(({ name }) => share.has(name.split(".", 1).join()));
  for (const { parentPath, name } of files) {
    if (HALF_WRITTEN.test(name)) rmSync(join(parentPath, name), { force: true });
  }
  for (const { parentPath, name } of entriesOf(folder.content.path)) {
    // Its name tells no unit, so a shard removes it only if its writer is known to be dead.
    if (name.endsWith(".tmp") && (share.has(name) || isWriterDead(name)))
      rmSync(join(parentPath, name), { force: true });
  }

  const cutOff = new Set(files.flatMap(({ name }) => unitCutOffIn(name, states) ?? []));
  const plan = cutOff.size > 0 && folder.readPlan();
  if (!plan) return;
  for (const key of plan.units.filter(({ unit }) => cutOff.has(unit))) {
    const before = states.get(key.unit);
    const record = await recoverAttempt(folder, plan, key, nextAttempt(before));
    states.set(key.unit, stateAfter(entryNamed(plan.tasks, key.task), before, record));
  }
}

function entriesOf(path: string) {
  return statSync(path, { throwIfNoEntry: false }) ? readdirSync(path, { withFileTypes: true }) : [];
}

/** The unit, if the file holds the exchanges of an attempt that has no record. */
function unitCutOffIn(file: string, states: ReadonlyMap<string, UnitState>): string | undefined {
  const { unit, attempt } = EXCHANGES.exec(file)?.groups ?? {};
  return unit && Number(attempt) === nextAttempt(states.get(unit)) ? unit : undefined;
}

/** A plan has an entry for all that its units name. */
function entryNamed<Entry extends PlanEntry>(entries: Entry[], name: string): Entry {
  return entries.find((entry) => entry.name === name) as Entry;
}

function nextAttempt(state: UnitState | undefined): number {
  return (state?.attempts ?? 0) + 1;
}

async function recoverAttempt(folder: RunFolder, plan: PlanRecord, key: UnitKey, attempt: number) {
  const task = entryNamed(plan.tasks, key.task);
  const paths = folder.evidencePaths(key.unit, attempt);
  // A power cut can leave anything in a file that was never flushed.
  const exchanges = await readExchanges(paths.exchanges, paths.content).catch(() => []);
  const trajectory = trajectoryFrom(exchanges, task.prompt);
  const durationMs = exchanges.reduce((end, call) => Math.max(end, call.startMs + call.durationMs), 0);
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
      modelDigest: entryNamed(plan.models, key.model).digest,
      harnessDigest: entryNamed(plan.harnesses, key.harness).digest,
      taskDigest: task.digest,
      image: null,
      engine: "unknown",
    },
  };
  // The saved workspace may be only a part, and may be what filled the disk.
  for (const path of [paths.workspace, paths.workspaceArchive]) rmSync(path, { force: true });
  await storeTraffic(paths, trajectory);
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
