/** The parts of publishing that need DuckDB, which a run that changed nothing never loads. */
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { writerName } from "../support/atomic-file.ts";
import type { Damage } from "./damage.ts";
import type { Settings } from "./database.ts";
import { DATABASE_FILE } from "./database-file.ts";
import { removeJournal } from "./journal.ts";
import type { RecentRun } from "./recent-rows.ts";
import type { RunFolder } from "./run-folder.ts";
import { listChanges, stampOf } from "./run-state.ts";
import { Snapshot, tablePath } from "./snapshot.ts";
import { parquetScan, sqlString } from "./sql-text.ts";
import { Store } from "./store.ts";
import { trajectoryTables } from "./tables/trajectory.ts";
import { TABLE_NAMES } from "./tables/views.ts";

const MEMORY_LIMIT = "56MB";
/** A group of rows is held whole while it is written. */
const ROW_GROUP_SIZE = 4096;

/** Longer than a tick of the clock that dates files, so that a record which the listing misses changes the stamp. */
const CLOCK_TICK_MS = 20;

/**
 * DuckDB would hold every step of a run at once, so it is made to spill. What cannot be spilled, such as one very long
 * value, needs a try with no limit. A failure of any other kind fails that try too.
 */
export async function inLittleMemory(resultsPath: string, write: (settings: Settings) => Promise<void>): Promise<void> {
  const temp_directory = join(resultsPath, `${DATABASE_FILE}.${writerName()}.tmp`);
  await write({ temp_directory, memory_limit: MEMORY_LIMIT, threads: "1" }).catch(() => write({ temp_directory }));
}

export async function takeSnapshot(folder: RunFolder, settings: Settings): Promise<void> {
  const stamp = stampOf(folder);
  await sleep(CLOCK_TICK_MS);
  const changes = listChanges(folder);
  const covered = [...changes.versions().values()];
  const damaged = new Map<string, Damage>();
  using store = new Store([], [changes], settings, (damage) => damaged.set(damage.path, damage));
  await store.use(TABLE_NAMES);
  const database = await store.connect();
  const histories = (store.changed[0] as RecentRun).histories();
  await Snapshot.write(folder, { stamp, covered, histories, damaged: [...damaged.values()] }, (table, path) =>
    database.run(
      `COPY ${table} TO ${sqlString(path)} (FORMAT parquet${table in trajectoryTables || table === "files" ? `, ROW_GROUP_SIZE ${ROW_GROUP_SIZE}` : ""})`,
    ),
  );
  removeJournal(folder.path);
}

export interface Update {
  isNewFile: boolean;
  /** The runs whose rows go, and the paths of the snapshots whose rows come. */
  removed: string[];
  added: string[];
  hasNewAggregates: boolean;
}

export async function updateTables(
  resultsPath: string,
  path: string,
  update: Update,
  settings: Settings,
): Promise<void> {
  const { isNewFile, removed, added, hasNewAggregates } = update;
  using store = new Store([], [], settings);
  const database = await store.connect();
  // With no snapshot, the views are empty and give each table its columns.
  if (added.length === 0 && isNewFile) await store.use(TABLE_NAMES);
  await database.run(`
    ATTACH ${sqlString(path)} AS published (TYPE duckdb, STORAGE_VERSION 'v1.0.0', ROW_GROUP_SIZE ${ROW_GROUP_SIZE});
    BEGIN`);
  for (const table of TABLE_NAMES) {
    const rows = added.length > 0 ? parquetScan(added.map((snapshot) => tablePath(snapshot, table))) : table;
    if (isNewFile) await database.run(`CREATE TABLE published.${table} AS FROM ${rows}`);
    if (removed.length > 0)
      await database.run(`DELETE FROM published.${table} WHERE run IN (${removed.map(sqlString)})`);
    if (!isNewFile && added.length > 0) await database.run(`INSERT INTO published.${table} FROM ${rows}`);
  }
  if (hasNewAggregates) await store.useAggregates(resultsPath, "published.aggregates");
  await database.run("COMMIT; CHECKPOINT published; DETACH published");
}
