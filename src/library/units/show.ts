import type { Traffic, Trajectory } from "../../gateway/record/trajectory.ts";
import { decodeText } from "../../grade/text.ts";
import type { Mark } from "../../grade/verdict.ts";
import type { Kept } from "../../grade/workspace/stored-workspace.ts";
import type { Workspace } from "../../grade/workspace/workspace.ts";
import type { AgentOutcome } from "../../results/records.ts";
import {
  attemptOf,
  gradeOf,
  KEPT_NOTES,
  keptOf,
  rowOf,
  type StoredUnit,
  savedWorkspaceOf,
  trajectoryOf,
  type UnitRow,
  workspaceOf,
} from "../../results/stored-unit.ts";
import { InputError } from "../../support/errors.ts";
import { didYouMean } from "../../support/suggest.ts";

const MAX_TEXT_MB = 32;

export interface UnitReport extends UnitRow {
  prompt: string;
  agent: AgentOutcome | null;
  traffic: Traffic | null;
  trajectory: Trajectory | null;
  checks: Mark[];
  /** Null if no workspace was saved. `target` is a link's. */
  files: { path: string; size?: number; target?: string }[] | null;
  /** How much of the workspace `files` lists. */
  kept: Kept;
}

export function reportOn(unit: StoredUnit): UnitReport {
  using workspace = workspaceOf(unit);
  const attempt = attemptOf(unit);
  return {
    ...rowOf(unit),
    prompt: unit.entries.task.prompt,
    agent: attempt?.agent ?? null,
    traffic: attempt?.traffic ?? null,
    trajectory: trajectoryOf(unit) ?? null,
    checks: gradeOf(unit)?.verdict?.marks ?? [],
    files: workspace ? filesIn(workspace) : null,
    kept: workspace ? keptOf(unit) : "nothing",
  };
}

/** A file of the unit's final workspace. */
export async function* bytesOfFile(unit: StoredUnit, path: string) {
  using workspace = savedWorkspaceOf(unit);
  yield* workspace.chunks(fileIn(unit, workspace, path));
}

export function textOfFile(unit: StoredUnit, path: string): string {
  using workspace = savedWorkspaceOf(unit);
  const file = fileIn(unit, workspace, path);
  const text = file.size > MAX_TEXT_MB * 2 ** 20 ? undefined : decodeText(workspace.read(file));
  if (text !== undefined && !text.includes("\0")) return text;
  const reason = text === undefined ? `is over ${MAX_TEXT_MB} MB` : "is not text";
  throw new InputError(`--file ${path}: ${reason}. Add --raw, and send it to a file.`);
}

function fileIn(unit: StoredUnit, workspace: Workspace, path: string) {
  const file = workspace.find(workspace.relative(path));
  if (file?.type === "file") return file;
  const paths = filesIn(workspace).flatMap((other) => (other.target === undefined ? other.path : []));
  const remedy = paths.length > 0 ? didYouMean(path, paths) : "It left no files.";
  const kept = keptOf(unit);
  if (kept !== "all") {
    const hint = paths.length > 0 ? ` ${remedy}` : "";
    throw new InputError(`--file ${path}: is not among the stored files. ${KEPT_NOTES[kept]}${hint}`);
  }
  throw new InputError(`--file ${path}: is not a file in this unit's workspace. ${remedy}`);
}

/** Those nearest the top come first. */
function filesIn(workspace: Workspace): NonNullable<UnitReport["files"]> {
  return [...workspace.walk()].flatMap(([path, item]) =>
    item.type === "directory"
      ? []
      : { path, ...(item.type === "file" ? { size: item.size } : { target: item.target }) },
  );
}
