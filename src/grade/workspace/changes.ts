import { createHash } from "node:crypto";
import type { FileEntry } from "../../catalog/files/files.ts";
import { digestOfHostFile } from "../../catalog/files/host-file.ts";
import { digestOfBytes, finishDigest } from "../../support/digest.ts";
import { remembered } from "../../support/remembered.ts";
import { isResidue } from "./by-products.ts";
import type { Item, Workspace } from "./workspace.ts";

/** Enough of what a workspace began with to tell whether it has changed. */
export type StartingFile = { path: string } & (
  | { type: "file"; size: number; digest: string }
  | { type: "directory" }
  | { type: "link"; target: string }
);

export interface Change {
  path: string;
  how: "created" | "changed" | "deleted";
}

const STARTS = new WeakMap<readonly FileEntry[], StartingFile[]>();

export function startingFilesOf(files: readonly FileEntry[]): StartingFile[] {
  return remembered(STARTS, files, () => files.map(startingFileOf));
}

function startingFileOf(file: FileEntry): StartingFile {
  const { path } = file;
  if (file.type === "directory") return { path, type: "directory" };
  if (file.type === "link") return { path, type: "link", target: file.target };
  if (file.type === "file") return { path, type: "file", size: file.size, digest: digestOfHostFile(file) };
  return { path, type: "file", size: Buffer.byteLength(file.content), digest: digestOfBytes(file.content) };
}

/** The agent's edits at and under `root`. Any change to a starting file is one, wherever that file is. */
export function* changesIn(workspace: Workspace, start: readonly StartingFile[], root = ""): Generator<Change> {
  const isUnderRoot = ({ path }: StartingFile) => root === "" || path === root || path.startsWith(`${root}/`);
  const unseen = new Map(start.filter(isUnderRoot).map((file) => [file.path, file]));
  // A check that names such a path means it.
  const allowsResidue = !isResidue(root);
  for (const [path, item] of workspace.walk(root)) {
    const original = unseen.get(path);
    unseen.delete(path);
    if (original) {
      if (!isSame(workspace, item, original)) yield { path, how: "changed" };
    } else if (!allowsResidue || !isLeftByTools(path, item)) yield { path, how: "created" };
  }
  for (const path of unseen.keys()) yield { path, how: "deleted" };
}

/** So is a folder that was made only to hold such things. No tool leaves a link, which could lead to anything. */
function isLeftByTools(path: string, item: Item): boolean {
  if (item.type !== "directory" || item.children.size === 0) return item.type !== "link" && isResidue(path);
  return item.children.entries().every(([name, child]) => isLeftByTools(`${path}/${name}`, child));
}

function isSame(workspace: Workspace, item: Item, original: StartingFile): boolean {
  if (original.type === "directory") return item.type === "directory";
  if (original.type === "link") return item.type === "link" && item.target === original.target;
  if (item.type !== "file" || item.size !== original.size) return false;
  if (item.sha256) return item.sha256.startsWith(original.digest);
  const sha256 = createHash("sha256");
  for (const chunk of workspace.chunks(item)) sha256.update(chunk);
  return finishDigest(sha256) === original.digest;
}
