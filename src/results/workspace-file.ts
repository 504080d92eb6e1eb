import { existsSync } from "node:fs";
import { isStoredList } from "../grade/workspace/stored-list.ts";
import {
  changesOf,
  type FileChange,
  StoredSource,
  type StoredWorkspace,
  UNKNOWN_CHANGES,
} from "../grade/workspace/stored-workspace.ts";
import { TarSource } from "../grade/workspace/tar-entries.ts";
import type { WorkspaceSource } from "../grade/workspace/workspace.ts";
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

export function readChanges({ workspace, workspaceArchive, content }: WorkspacePaths): FileChange[] {
  if (existsSync(workspace)) return [...changesOf(readWorkspace(workspace), content, workspace)];
  // An attempt of format 1 did not note what its image held.
  return existsSync(workspaceArchive) ? UNKNOWN_CHANGES : [];
}

export function keptOf({ workspace }: WorkspacePaths): StoredWorkspace["kept"] {
  return existsSync(workspace) ? readWorkspace(workspace).kept : undefined;
}

function readWorkspace(path: string): StoredWorkspace {
  return readStored<StoredWorkspace>(path, ({ files, times, changes }) => [files, times, changes].every(isStoredList));
}
