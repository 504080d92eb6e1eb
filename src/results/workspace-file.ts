import { existsSync, statSync } from "node:fs";
import { isStoredList } from "../grade/workspace/stored-list.ts";
import {
  changesOf,
  type FileChange,
  type Kept,
  StoredSource,
  type StoredWorkspace,
  UNKNOWN_CHANGES,
} from "../grade/workspace/stored-workspace.ts";
import { TarSource } from "../grade/workspace/tar-entries.ts";
import type { WorkspaceSource } from "../grade/workspace/workspace.ts";
import { EMPTY_ARCHIVE } from "../guest/protocol.ts";
import type { ContentStore } from "../support/content-store.ts";
import { readStored } from "./damage.ts";

export interface WorkspacePaths {
  workspace: string;
  /** What format 1 has in its place. */
  workspaceArchive: string;
  /** What an attempt's files name by its digest. */
  content: ContentStore;
}

/** An attempt of format 1 is read from its archive, which is never changed. A run that was resumed has both kinds. */
export function workspaceSourceOf({ workspace, workspaceArchive, content }: WorkspacePaths): WorkspaceSource {
  if (!existsSync(workspace) && existsSync(workspaceArchive)) return new TarSource(workspaceArchive);
  return new StoredSource(workspace, () => readWorkspace(workspace), content);
}

/** An attempt that was cut off saved no list, and one of format 1 did not note what its image held. */
export function readChanges({ workspace, content }: WorkspacePaths): FileChange[] {
  return existsSync(workspace) ? [...changesOf(readWorkspace(workspace), content, workspace)] : UNKNOWN_CHANGES;
}

export function readKept({ workspace, workspaceArchive }: WorkspacePaths): Kept {
  if (existsSync(workspace)) return readWorkspace(workspace).kept ?? "all";
  // Format 1 saved an archive with no entry in its place. That of an empty folder has one, for the folder.
  const size = statSync(workspaceArchive, { throwIfNoEntry: false })?.size ?? 0;
  return size > EMPTY_ARCHIVE.length ? "all" : "nothing";
}

function readWorkspace(path: string): StoredWorkspace {
  return readStored<StoredWorkspace>(path, ({ files, times, changes }) => [files, times, changes].every(isStoredList));
}
