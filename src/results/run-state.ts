import { statSync } from "node:fs";
import { recordVersion } from "./journal.ts";
import type { PlanRecord } from "./records.ts";
import type { RecordName, RunFolder } from "./run-folder.ts";
import { Snapshot } from "./snapshot.ts";

/** A run with records that its snapshot, if it has one, does not hold. */
export interface ChangedRun {
  folder: RunFolder;
  plan: PlanRecord;
  snapshot: Snapshot | undefined;
  records: RecordName[];
  /** Those of them that its snapshot lacks. */
  recent: RecordName[];
  labels: string[];
  /** Of its attempts and grades, by file. Each costs a system call, so they wait until they are needed. */
  versions(): ReadonlyMap<string, string>;
}

/**
 * Changes whenever the plan is replaced or a record comes or goes, which spares a query from listing every record.
 * Null on a file system whose clock is too coarse to tell.
 */
export function stampOf(folder: RunFolder): string | null {
  const parts: string[] = [];
  for (const path of [folder.planPath, folder.recordsPath]) {
    const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
    if (!stats || stats.ctimeNs % 10_000_000n === 0n) return null;
    parts.push(`${stats.ino} ${stats.mtimeNs} ${stats.ctimeNs}`);
  }
  return parts.join();
}

/** True too where one of the stamps cannot tell. */
export function hasSamePlan(stamp: string | null, other: string | null | undefined): boolean {
  return !stamp || !other || stamp.split(",")[0] === other.split(",")[0];
}

/** Its snapshot, if nothing has happened since. */
export function currentSnapshot(folder: RunFolder): Snapshot | undefined {
  const snapshot = Snapshot.of(folder);
  return snapshot?.stamp && snapshot.stamp === stampOf(folder) ? snapshot : undefined;
}

/** A run whose snapshot is current, as one to which nothing was added. It spares the look at each record. */
export function withoutChanges(snapshot: Snapshot): ChangedRun {
  const { folder } = snapshot;
  return {
    folder,
    plan: folder.readPlan() as PlanRecord,
    snapshot,
    get records() {
      return folder.listRecords();
    },
    recent: [],
    labels: folder.listLabels(),
    versions: () => new Map(),
  };
}

/** Throws if its plan is damaged. */
export function listChanges(folder: RunFolder): ChangedRun {
  const snapshot = Snapshot.of(folder);
  const [records, labels] = [folder.listRecords(), folder.listLabels()];
  // After the records, so that it lists the unit of each.
  const plan = folder.readPlan() as PlanRecord;
  let known: Map<string, string> | undefined;
  const versions = () =>
    (known ??= new Map(records.map(({ file }) => [file, recordVersion(`${folder.recordsPath}/${file}`, file)])));
  const whole = { folder, plan, snapshot: undefined, records, recent: records, labels, versions };
  if (!snapshot) return whole;

  const covered = snapshot.covered();
  const recent = records.filter(({ file }) => !covered.has(versions().get(file) ?? ""));
  const nothingLost = records.length - recent.length === covered.size;
  return nothingLost ? { ...whole, snapshot, recent } : whole;
}
