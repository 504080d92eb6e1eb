import { existsSync } from "node:fs";
import { isStoredList } from "../grade/workspace/stored-list.ts";
import { changesOf, type FileChange, StoredSource, type StoredWorkspace } from "../grade/workspace/stored-workspace.ts";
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

/** None for an attempt of format 1, which did not note what its image held. */
export function readChanges({ workspace, content }: WorkspacePaths): FileChange[] {
  return existsSync(workspace) ? [...changesOf(readWorkspace(workspace), content, workspace)] : [];
}

export function isPartial({ workspace }: WorkspacePaths): boolean {
  return existsSync(workspace) && Boolean(readWorkspace(workspace).isPartial);
}

function readWorkspace(path: string): StoredWorkspace {
  return readStored<StoredWorkspace>(path, ({ files, times, changes }) => [files, times, changes].every(isStoredList));
}
