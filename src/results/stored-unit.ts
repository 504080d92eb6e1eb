import { existsSync } from "node:fs";
import { DEFAULT_WORKSPACE } from "../catalog/tasks/task.ts";
import type { Trajectory } from "../gateway/record/trajectory.ts";
import type { Attribution, LabelSource } from "../grade/attribution/labels.ts";
import type { FileChange, Kept } from "../grade/workspace/stored-workspace.ts";
import type { Workspace } from "../grade/workspace/workspace.ts";
import { InputError } from "../support/errors.ts";
import { unlessDamaged } from "./damage.ts";
import {
  type AttemptRecord,
  type GradeRecord,
  type HarnessEntry,
  type LabelRecord,
  type ModelEntry,
  RECORD_FORMAT,
  type TaskEntry,
  type UnitKey,
} from "./records.ts";
import type { RunFolder } from "./run-folder.ts";
import type { UnitStatus } from "./status.ts";
import { readChanges, readKept } from "./workspace-file.ts";

/** A unit as the views `units` and `failures` show it. */
export interface UnitRow extends UnitKey {
  run: string;
  scripted: boolean;
  status: UnitStatus["status"];
  cause: string | null;
  message: string | null;
  score: number | null;
  passed: boolean | null;
  restarted: boolean;
  /** The label that stands, if it did not pass. */
  attribution: (Attribution & { source: LabelSource; author: string | null }) | null;
  /** The numbers of its latest attempt and of the grade that stands. */
  attempt: number | null;
  grade: number | null;
  /** The unit whose result it shows, if its harness ran once for all models. */
  sharedFrom: string | null;
}

/** The same, with the way to its records and evidence. */
export interface StoredUnit extends UnitRow {
  folder: RunFolder;
  entries: { model: ModelEntry; harness: HarnessEntry; task: TaskEntry };
}

export function rowOf({ folder: _folder, entries: _entries, ...row }: StoredUnit): UnitRow {
  return row;
}

/** The id that its records and evidence are under. */
export function recordedAs({ unit, sharedFrom }: UnitRow): string {
  return sharedFrom ?? unit;
}

/** For a unit that failed. */
export function labelUnit(
  stored: StoredUnit,
  label: Attribution & Pick<LabelRecord, "source" | "author" | "usage">,
): Promise<void> {
  const { folder, run, attempt, grade } = stored;
  const key = { run, unit: recordedAs(stored), attempt: attempt ?? 0, grade: grade ?? 0 };
  return folder.saveLabel({ format: RECORD_FORMAT, ...key, labelledAt: new Date().toISOString(), ...label });
}

// Each of these gives nothing for a file that is damaged, and has it named.

export function attemptOf(stored: StoredUnit): AttemptRecord | undefined {
  const [{ folder, attempt }, unit] = [stored, recordedAs(stored)];
  return attempt ? unlessDamaged(() => folder.readAttempt(unit, attempt)) : undefined;
}

export function gradeOf(stored: StoredUnit): GradeRecord | undefined {
  const [{ folder, attempt, grade }, unit] = [stored, recordedAs(stored)];
  return attempt && grade ? unlessDamaged(() => folder.readGrade(unit, attempt, grade)) : undefined;
}

export function trajectoryOf(stored: StoredUnit): Trajectory | undefined {
  const [{ folder, attempt }, unit] = [stored, recordedAs(stored)];
  if (!attempt || !existsSync(folder.evidencePaths(unit, attempt).trajectory)) return undefined;
  return unlessDamaged(() => folder.readTrajectory(unit, attempt));
}

/** The caller disposes of it. */
export function workspaceOf(stored: StoredUnit): Workspace | undefined {
  const [{ folder, attempt, entries }, unit] = [stored, recordedAs(stored)];
  if (!attempt || !folder.hasWorkspace(unit, attempt)) return undefined;
  return unlessDamaged(() => folder.openWorkspace(unit, attempt, entries.task.workspace ?? DEFAULT_WORKSPACE));
}

/** The same, for a command that has nothing to do without it. */
export function savedWorkspaceOf(unit: StoredUnit): Workspace {
  const workspace = workspaceOf(unit);
  if (!workspace) throw new InputError("This unit has no saved workspace. Pick one that was scored.");
  return workspace;
}

/** What to tell whoever looks at a workspace that is not whole, so that a missing file does not pass for the agent's doing. */
export const KEPT_NOTES = {
  changes: "Of this unit's workspace, only the files that the agent added or changed are kept.",
  nothing: "This unit's workspace was not kept.",
};

// These two are for a unit whose workspace has opened.

export function keptOf(stored: StoredUnit): Kept {
  return readKept(stored.folder.evidencePaths(recordedAs(stored), stored.attempt ?? 0));
}

export function fileChangesOf(stored: StoredUnit): FileChange[] {
  return readChanges(stored.folder.evidencePaths(recordedAs(stored), stored.attempt ?? 0));
}
