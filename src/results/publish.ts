import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { digestOf } from "../support/digest.ts";
import { aggregatePaths } from "./aggregates.ts";
import { announce, unlessDamaged } from "./damage.ts";
import type { Settings } from "./database.ts";
import {
  type Contents,
  contentsOf,
  DATABASE_FILE,
  type DatabaseWriter,
  type PublishedRun,
  replaceDatabase,
} from "./database-file.ts";
import { RunFolder } from "./run-folder.ts";
import { hasSamePlan, stampOf } from "./run-state.ts";
import { LAYOUT, removeOld, Snapshot, snapshotsPath, versionOf } from "./snapshot.ts";
import { aggregatesTable } from "./tables/aggregates.ts";

const loadWriters = () => import("./write-tables.ts");

/** Takes a snapshot of every run that changed, and puts those in `matrix.duckdb`. Safe beside any other process. */
export async function publishResults(resultsPath: string): Promise<void> {
  let held = contentsOf(resultsPath);
  // A run that ends meanwhile may publish first, and must not be overwritten with older results. So this looks again.
  for (let isFirstLook = true; ; isFirstLook = false) {
    const folders = RunFolder.list(resultsPath);
    try {
      const wanted = await survey(resultsPath, folders, held, isFirstLook);
      if (held && isSame(held, wanted)) break;
      await bringUpToDate(resultsPath, wanted);
      held = wanted;
    } catch (error) {
      const wasRunRemoved = folders.some(({ planPath }) => !existsSync(planPath));
      if (!wasRunRemoved) throw error;
      return publishResults(resultsPath);
    }
  }
  await removeOld(resultsPath, (name) => name.startsWith(`${DATABASE_FILE}.`) && /\.tmp(\.wal)?$/.test(name));
  const { verdictCachePath } = new RunFolder(resultsPath, "");
  if (existsSync(verdictCachePath)) await removeOld(verdictCachePath, (name) => name.endsWith(".tmp"));
}

/** What the file should hold. A run that is as it was published costs a look at three files, and no more. */
async function survey(resultsPath: string, folders: RunFolder[], held: Contents | undefined, isFirstLook: boolean) {
  const known = new Map(held?.layout === LAYOUT ? held.runs.map((entry) => [entry.run, entry]) : []);
  const runs: PublishedRun[] = [];
  for (const folder of folders) {
    const [entry, stamp] = [known.get(folder.run), stampOf(folder)];
    if (stamp && entry?.stamp === stamp && existsSync(`${snapshotsPath(folder)}/${entry.snapshot}`)) {
      runs.push(entry);
      continue;
    }
    let snapshot = Snapshot.of(folder);
    // A run that is going on has always changed. At a second look, only scores that may no longer count are a reason.
    const isBehind = isFirstLook ? !stamp || stamp !== snapshot?.stamp : !hasSamePlan(stamp, snapshot?.stamp);
    if (isBehind) {
      if (!unlessDamaged(() => folder.readPlan())) continue;
      const { inLittleMemory, takeSnapshot } = await loadWriters();
      await inLittleMemory(resultsPath, (settings) => takeSnapshot(folder, settings));
      snapshot = Snapshot.of(folder);
    }
    if (!snapshot || (!isBehind && !unlessDamaged(() => folder.readPlan()))) continue;
    const { path, bytes, damaged } = snapshot;
    for (const damage of damaged) announce(damage);
    // A file that is restored changes no stamp.
    runs.push({ run: folder.run, snapshot: basename(path), stamp: damaged.length > 0 ? null : snapshot.stamp, bytes });
  }
  const aggregates = digestOf([
    aggregatesTable.types,
    aggregatePaths(resultsPath).map((path) => [path, versionOf(path)]),
  ]);
  return { layout: LAYOUT, aggregates, runs, deletedBytes: 0 } satisfies Contents;
}

/** The runs of `contents` that `other` lacks, or has from another snapshot. */
function runsBeyond(contents: Contents, other: Contents | undefined): PublishedRun[] {
  const snapshots = new Map(other?.runs.map(({ run, snapshot }) => [run, snapshot]));
  return contents.runs.filter(({ run, snapshot }) => snapshots.get(run) !== snapshot);
}

function isSame(held: Contents, wanted: Contents): boolean {
  const hasSameRuns = held.runs.length === wanted.runs.length && runsBeyond(wanted, held).length === 0;
  return hasSameRuns && held.layout === wanted.layout && held.aggregates === wanted.aggregates;
}

const bytesOf = (runs: readonly PublishedRun[]) => runs.reduce((total, { bytes }) => total + bytes, 0);

async function bringUpToDate(resultsPath: string, wanted: Contents): Promise<void> {
  const { inLittleMemory, updateTables } = await loadWriters();
  const names = new Set(wanted.runs.map(({ run }) => run));
  const deletedBytesFrom = (held: Contents) => held.deletedBytes + bytesOf(runsBeyond(held, wanted));
  const writerWith = (settings: Settings): DatabaseWriter => ({
    // Deleted rows stay in the file. Those of a run that was removed must not, and the others only up to a point.
    canUpdate: (held) =>
      held.layout === LAYOUT &&
      held.runs.every(({ run }) => names.has(run)) &&
      deletedBytesFrom(held) <= bytesOf(wanted.runs) / 2,
    async write(path, held) {
      const update = {
        isNewFile: !held,
        removed: held ? runsBeyond(held, wanted).map(({ run }) => run) : [],
        added: runsBeyond(wanted, held).map(({ run, snapshot }) =>
          join(snapshotsPath(new RunFolder(resultsPath, run)), snapshot),
        ),
        hasNewAggregates: held?.aggregates !== wanted.aggregates,
      };
      await updateTables(resultsPath, path, update, settings);
      return { ...wanted, deletedBytes: held ? deletedBytesFrom(held) : 0 };
    },
  });
  await inLittleMemory(resultsPath, (settings) => replaceDatabase(resultsPath, writerWith(settings)));
}
