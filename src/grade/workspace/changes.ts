import { contentOf, type FileEntry } from "../../catalog/files.ts";
import type { Item, Workspace } from "./workspace.ts";

/** Made by tools rather than by the agent. */
export const BY_PRODUCT = /(^|\/)(\.git|\.venv|node_modules|__pycache__|\.pytest_cache)\//;

export interface Change {
  path: string;
  how: "created" | "changed" | "deleted";
}

/** How the workspace differs from the task's starting files, at and under `root`. */
export function* changesIn(workspace: Workspace, startingFiles: readonly FileEntry[], root = ""): Generator<Change> {
  const isUnderRoot = ({ path }: FileEntry) => root === "" || path === root || path.startsWith(`${root}/`);
  const unseen = new Map(startingFiles.filter(isUnderRoot).map((file) => [file.path, file]));
  for (const [path, item] of workspace.walk(root)) {
    const original = unseen.get(path);
    unseen.delete(path);
    if (!original) yield { path, how: "created" };
    else if (!isSame(workspace, item, original)) yield { path, how: "changed" };
  }
  for (const path of unseen.keys()) yield { path, how: "deleted" };
}

function isSame(workspace: Workspace, item: Item, original: FileEntry): boolean {
  if (original.type === "directory") return item.type === "directory";
  if (original.type === "link") return item.type === "link" && item.target === original.target;
  const size = original.type === "file" ? original.size : Buffer.byteLength(original.content);
  return item.type === "file" && item.size === size && workspace.read(item).equals(contentOf(original));
}
