import { PIECE_BYTES } from "../../guest/listing.ts";
import type { ContentStore } from "../../support/content-store.ts";
import { DamageError } from "../../support/errors.ts";
import { itemsOf, type StoredList } from "./stored-list.ts";
import type { SourceEntry, WorkspaceSource } from "./workspace.ts";

/** A file is kept under its `digest`, unless it is empty or has one of the further fields. */
export interface ListedFile {
  path: string;
  type: "file";
  mode: number;
  size: number;
  digest: string;
  /** A large file's. */
  pieces?: string[];
  /** A small file shares a bundle with its neighbours, since each thing stored costs a block and a wait for the disk. */
  bundle?: string;
  offset?: number;
  /** In base64, where there were too few bytes for a bundle. */
  data?: string;
}

export type Listed =
  | ListedFile
  | { path: string; type: "directory"; mode: number }
  | { path: string; type: "link" | "hard link"; target: string };

/** So many files in a row have this time. Times differ between units, so they are kept apart from what units share. */
export type TimeRun = [mtime: number, count: number];

export interface FileChange {
  path: string;
  change: "added" | "changed" | "removed" | "unknown";
  /** Of a file that is there at the end. */
  size?: number;
  digest?: string;
}

/** Stands for a list that could not be made, which must not pass for an empty one. */
export const UNKNOWN_CHANGES: FileChange[] = [{ path: ".", change: "unknown" }];

/** How much of a final workspace the evidence holds. `changes` stands for the files with new content. */
export type Kept = "all" | "changes" | "nothing";

export interface StoredWorkspace {
  files: StoredList<Listed>;
  times: StoredList<TimeRun>;
  /** Of files and links, since the agent started. */
  changes: StoredList<FileChange>;
  /** Set unless `files` has them all: it may have only those that were added or changed. */
  kept?: Exclude<Kept, "all">;
}

const MAX_CACHED_BYTES = 2 ** 24;

const isCount = (value: unknown) => Number.isSafeInteger(value) && (value as number) >= 0;

export function isListed(entry: Listed): boolean {
  if (typeof entry.path !== "string") return false;
  if (entry.type === "directory") return isCount(entry.mode);
  if (entry.type !== "file") return /^(hard )?link$/.test(entry.type) && typeof entry.target === "string";
  const { mode, size, digest, pieces = [], offset = 0, data = "" } = entry;
  return (
    isCount(mode) &&
    isCount(size) &&
    isCount(offset) &&
    typeof digest === "string" &&
    typeof data === "string" &&
    Array.isArray(pieces)
  );
}

/** The digests of all that holds its bytes. */
export function contentOf(entry: Listed): string[] {
  if (entry.type !== "file" || entry.size === 0 || entry.data !== undefined) return [];
  return entry.pieces ?? [entry.bundle ?? entry.digest];
}

export function changesOf({ changes }: StoredWorkspace, content: ContentStore, path: string): Iterable<FileChange> {
  const isChange = ({ path, change, size = 0, digest = "" }: FileChange) =>
    [path, change, digest].every((text) => typeof text === "string") && isCount(size);
  return itemsOf(changes, isChange, content, path);
}

/** A workspace that is stored by content. `read` gives the file at `path`. */
export class StoredSource implements WorkspaceSource {
  readonly #path: string;
  readonly #read: () => StoredWorkspace;
  readonly #content: ContentStore;
  readonly #cached = new Map<string, Buffer>();
  #cachedBytes = 0;

  constructor(path: string, read: () => StoredWorkspace, content: ContentStore) {
    this.#path = path;
    this.#read = read;
    this.#content = content;
  }

  *entries(): Generator<SourceEntry> {
    const { files, times } = this.#read();
    const runs = itemsOf(times, (run) => Number.isFinite(run[0]) && isCount(run[1]), this.#content, this.#path);
    const present = new Set<string>();
    let [mtime, left] = [0, 0];
    for (const entry of itemsOf(files, isListed, this.#content, this.#path)) {
      if (entry.type !== "file") {
        yield entry;
        continue;
      }
      // Bytes that are lost must show now, whichever files are then read.
      for (const digest of contentOf(entry)) {
        if (!present.has(digest)) this.#content.require(digest);
        present.add(digest);
      }
      if (left === 0) [mtime, left] = runs.next().value ?? [0, Infinity];
      left--;
      const { path, type, mode, size, digest, pieces } = entry;
      const read = (start: number, length: number) => this.#bytesOf(entry, start, length);
      yield { path, type, mode, size, mtime, sha256: size > 0 && !pieces ? digest : undefined, read };
    }
  }

  [Symbol.dispose](): void {
    this.#cached.clear();
  }

  #bytesOf(file: ListedFile, start: number, length: number): Buffer {
    const parts: Buffer[] = [];
    const digests = contentOf(file);
    for (let at = start; at < start + length; ) {
      const digest = digests[Math.floor(at / PIECE_BYTES)];
      const piece = digest === undefined ? Buffer.from(file.data ?? "", "base64") : this.#load(digest);
      const from = (file.offset ?? 0) + (at % PIECE_BYTES);
      const part = piece.subarray(from, from + start + length - at);
      if (part.length === 0) throw new DamageError(this.#path, "is damaged (a file in it is cut short)");
      parts.push(part);
      at += part.length;
    }
    return Buffer.concat(parts);
  }

  #load(digest: string): Buffer {
    const cached = this.#cached.get(digest);
    if (cached) return cached;
    const bytes = this.#content.read(digest);
    this.#cachedBytes += bytes.length;
    for (const [oldest, { length }] of this.#cached) {
      if (this.#cachedBytes <= MAX_CACHED_BYTES) break;
      this.#cached.delete(oldest);
      this.#cachedBytes -= length;
    }
    this.#cached.set(digest, bytes);
    return bytes;
  }
}
