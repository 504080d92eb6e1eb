import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { replaceFile, writerName } from "../support/atomic-file.ts";
import { type Damage, unlessDamaged } from "./damage.ts";
import type { Settings } from "./database.ts";
import { DATABASE_FILE, RunFolder } from "./run-folder.ts";
import { currentSnapshot, listChanges, stampOf } from "./run-state.ts";
import { removeOld, Snapshot } from "./snapshot.ts";
import { sqlString } from "./sql-text.ts";
import { Store } from "./store.ts";
import { trajectoryTables } from "./tables/trajectory.ts";
import { TABLE_NAMES } from "./tables/views.ts";

const MEMORY_LIMIT = "56MB";
/** A group of rows is held whole while it is written. */
const ROW_GROUP_SIZE = 4096;

/** Longer than a tick of the clock that dates files, so that a record which the listing misses changes the stamp. */
const CLOCK_TICK_MS = 20;

/** Takes a snapshot of every run that changed, and replaces `matrix.duckdb`. Safe beside any other process. */
export async function publishResults(resultsPath: string): Promise<void> {
  const unreadable = new Set<string>();
  for (const folder of RunFolder.list(resultsPath)) {
    if (currentSnapshot(folder)) continue;
    if (!unlessDamaged(() => folder.readPlan())) unreadable.add(folder.run);
    else await inLittleMemory(resultsPath, (settings) => takeSnapshot(folder, settings));
  }

  const newestSnapshots = () =>
    RunFolder.list(resultsPath)
      .filter(({ run }) => !unreadable.has(run))
      .flatMap((folder) => Snapshot.of(folder) ?? []);
  const pathsOf = (snapshots: Snapshot[]) => snapshots.map(({ path }) => path).join();
  let written: Snapshot[] | undefined;
  // A run that ends meanwhile may publish first, and must not be overwritten with older results.
  for (let newest = newestSnapshots(); !written || pathsOf(newest) !== pathsOf(written); newest = newestSnapshots()) {
    await inLittleMemory(resultsPath, (settings) =>
      replaceFile(join(resultsPath, DATABASE_FILE), (path) => writeDatabase(resultsPath, newest, path, settings)),
    );
    written = newest;
  }
  await removeOld(resultsPath, (name) => name.startsWith(`${DATABASE_FILE}.`) && /\.tmp(\.wal)?$/.test(name));
  const verdicts = RunFolder.list(resultsPath)[0]?.verdictCachePath;
  if (verdicts && existsSync(verdicts)) await removeOld(verdicts, (name) => name.endsWith(".tmp"));
}

/**
 * DuckDB would hold every step of a run at once, so it is made to spill. What cannot be spilled, such as one very long
 * value, needs a try with no limit. A failure of any other kind fails that try too.
 */
async function inLittleMemory(resultsPath: string, write: (settings: Settings) => Promise<void>): Promise<void> {
  const temp_directory = join(resultsPath, `${DATABASE_FILE}.${writerName()}.tmp`);
  await write({ temp_directory, memory_limit: MEMORY_LIMIT, threads: "1" }).catch(() => write({ temp_directory }));
}

async function takeSnapshot(folder: RunFolder, settings: Settings): Promise<void> {
  const stamp = stampOf(folder);
  await sleep(CLOCK_TICK_MS);
  const changes = listChanges(folder);
  const covered = changes.covered();
  const damaged: Damage[] = [];
  using store = await Store.over([], [changes], settings, (damage) => damaged.push(damage));
  await store.use(TABLE_NAMES);
  await Snapshot.write(folder, { stamp, covered, histories: store.historiesOf(changes), damaged }, (table, path) =>
    store.database.run(
      `COPY ${table} TO ${sqlString(path)} (FORMAT parquet${table in trajectoryTables ? `, ROW_GROUP_SIZE ${ROW_GROUP_SIZE}` : ""})`,
    ),
  );
}

async function writeDatabase(
  resultsPath: string,
  snapshots: Snapshot[],
  path: string,
  settings: Settings,
): Promise<void> {
  using store = await Store.over(snapshots, [], settings);
  await store.useAggregates(resultsPath);
  await store.use(TABLE_NAMES);
  await store.database.run(`
    ATTACH ${sqlString(path)} AS published (TYPE duckdb, STORAGE_VERSION 'v1.0.0', ROW_GROUP_SIZE ${ROW_GROUP_SIZE});
    BEGIN;
    ${[...TABLE_NAMES, "aggregates"].map((table) => `CREATE TABLE published.${table} AS FROM ${table};`).join("\n")}
    COMMIT;
    CHECKPOINT published;
    DETACH published`);
}
