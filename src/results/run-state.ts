import { statSync } from "node:fs";
import type { PlanRecord } from "./records.ts";
import type { RecordName, RunFolder } from "./run-folder.ts";
import { Snapshot } from "./snapshot.ts";

/** A run with records that its snapshot, if it has one, does not hold. */
export interface ChangedRun {
  folder: RunFolder;
  plan: PlanRecord;
  snapshot: Snapshot | undefined;
  recent: RecordName[];
  recentLabels: string[];
  /** The versions of all its record files. Only a snapshot needs them, and each costs a system call. */
  covered(): string[];
}

/**
 * Changes whenever the plan is replaced or a record comes or goes, which spares a query from listing every record.
 * Null on a file system whose clock is too coarse to tell.
 */
export function stampOf(folder: RunFolder): string | null {
  const parts: bigint[] = [];
  for (const path of [folder.planPath, folder.recordsPath]) {
    const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
    if (!stats || stats.ctimeNs % 10_000_000n === 0n) return null;
    parts.push(stats.ino, stats.mtimeNs, stats.ctimeNs);
  }
  return parts.join(" ");
}

/** Its snapshot, if nothing has happened since. */
export function currentSnapshot(folder: RunFolder): Snapshot | undefined {
  const snapshot = Snapshot.of(folder);
  return snapshot?.stamp && snapshot.stamp === stampOf(folder) ? snapshot : undefined;
}

/** Throws if its plan is damaged. */
export function listChanges(folder: RunFolder): ChangedRun {
  const snapshot = Snapshot.of(folder);
  const [records, labels] = [folder.listRecords(), folder.listLabels()];
  // After the records, so that it lists the unit of each.
  const plan = folder.readPlan() as PlanRecord;
  // With its time, because a record that someone deletes comes back under the same name on the next resume.
  const covered = () =>
    [...records.map(({ file }) => file), ...labels].map(
      (file) => `${file} ${statSync(`${folder.recordsPath}/${file}`).mtimeMs}`,
    );
  const whole = { folder, plan, snapshot: undefined, recent: records, recentLabels: labels, covered };
  if (!snapshot) return whole;

  const [known, versions] = [snapshot.covered(), covered()];
  const isNew = (index: number) => !known.has(versions[index] ?? "");
  const recent = records.filter((_, index) => isNew(index));
  const recentLabels = labels.filter((_, index) => isNew(records.length + index));
  const nothingLost = versions.length - recent.length - recentLabels.length === known.size;
  return nothingLost ? { folder, plan, snapshot, recent, recentLabels, covered: () => versions } : whole;
}
