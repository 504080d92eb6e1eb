/**
 * How a folder is told to a host that may have most of it. The host sends what it knows, and the guest answers with a
 * report of each thing in the folder. Both are lines of JSON in the order of `comparePaths`, so neither side holds a list.
 */
import { hash } from "node:crypto";

/** `mark` is a file's digest or a link's target. */
export type Known = [path: string, type: string, mode?: number, size?: number, mark?: string];

export type Report =
  /** That many known things from this index on are as they were, apart from a `mode`. Their files have this `mtime`. */
  | { type: "known"; index: number; count: number; mtime?: number; mode?: number }
  /** Its bytes follow, unless it has a `digest`. `mtime` is in seconds since 1970. */
  | { type: "file"; path: string; mode: number; size: number; mtime: number; digest?: string }
  | { type: "directory"; path: string; mode: number }
  /** The target of a hard link is the path of a file that came before it. */
  | { type: "link" | "hard link"; path: string; target: string }
  /** The last report of a folder whose files hold more than the host's `maxBytes`, in place of bytes that it would discard. */
  | { type: "too large" };

/** Two of the longest paths, were JSON to escape every byte of them. */
export const MAX_LINE_BYTES = 2 ** 16;

/** A larger file is hashed and stored piece by piece. */
export const PIECE_BYTES = 2 ** 22;

/** An empty file has no pieces, and so the SHA-256 of nothing. */
export function digestOfPieces(digests: readonly string[]): string {
  return digests.length === 1 ? (digests[0] as string) : hash("sha256", digests.join());
}

/** By name, with a folder's contents straight after it. */
export function comparePaths(a: string, b: string): number {
  if (a === b) return 0;
  return a.replaceAll("/", "\0") < b.replaceAll("/", "\0") ? -1 : 1;
}
