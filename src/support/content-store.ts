import { hash } from "node:crypto";
import { existsSync, linkSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync } from "node:fs";
import { open, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { constants, zstdCompress, zstdDecompressSync } from "node:zlib";
import { writerName } from "./atomic-file.ts";
import { DamageError } from "./errors.ts";

/** A file from another machine could otherwise expand until memory is full. */
export const MAX_CONTENT_BYTES = 2 ** 28;

const DIGEST = /^[0-9a-f]{64}$/;
const QUICKEST = { params: { [constants.ZSTD_c_compressionLevel]: 1 }, chunkSize: 2 ** 16 };
const compress = promisify(zstdCompress);

export function contentDigestOf(bytes: string | Uint8Array): string {
  return hash("sha256", bytes);
}

/** Content that counts only once it is committed. Disposing of it drops the rest. */
export interface ContentBatch extends Disposable {
  /** The bytes must stay as they are until this resolves. */
  add(bytes: Uint8Array, digest?: string): Promise<string>;
  commit(): Promise<void>;
}

/**
 * A run's content: Zstandard files, each named by the SHA-256 of what it holds. Each is also a hard link in a folder that
 * all runs share. So equal content is on disk once, a run's folder is whole by itself, and nothing that is done to the
 * shared folder can cost a run anything.
 */
export class ContentStore {
  readonly path: string;
  readonly sharedPath: string | undefined;
  /** What this process has written or checked. */
  readonly #held = new Set<string>();

  constructor(path: string, sharedPath?: string) {
    this.path = path;
    this.sharedPath = sharedPath;
  }

  /** Gives its digest, once not even a power cut can lose it. */
  async put(bytes: Uint8Array): Promise<string> {
    using batch = this.batch();
    const digest = await batch.add(bytes);
    await batch.commit();
    return digest;
  }

  /** Throws a `DamageError` unless the bytes are those that were put. */
  read(digest: string): Buffer {
    return readChecked(this.pathOf(digest), digest);
  }

  pathOf(digest: string): string {
    if (!DIGEST.test(digest)) throw new DamageError(this.path, "is asked for content by a name that is no digest");
    return join(this.path, digest);
  }

  list(): string[] {
    return existsSync(this.path) ? readdirSync(this.path).filter((name) => DIGEST.test(name)) : [];
  }

  /** What this or any other run holds. Never ask for a digest that a sandbox gave. */
  find(digest: string): Buffer | undefined {
    return readIfWhole(this.pathOf(digest), digest) ?? readIfWhole(this.#sharedPathOf(digest), digest);
  }

  batch(): ContentBatch {
    /** By digest, the temporary file. There is none for content that was found. */
    const pending = new Map<string, string | undefined>();
    let isDisposed = false;
    const dispose = () => {
      isDisposed = true;
      for (const temporary of pending.values()) if (temporary) rmSync(temporary, { force: true });
    };
    return {
      add: async (bytes, digest = contentDigestOf(bytes)) => {
        if (bytes.length > MAX_CONTENT_BYTES)
          throw new RangeError(`${bytes.length} bytes are too many to store as one`);
        if (this.#held.has(digest) || pending.has(digest)) return digest;
        mkdirSync(this.path, { recursive: true });
        const isFound = readIfWhole(this.pathOf(digest), digest) !== undefined;
        const temporary = isFound ? undefined : join(this.path, `${digest}.${writerName()}.tmp`);
        pending.set(digest, temporary);
        if (!temporary || this.#borrow(digest, temporary)) return digest;
        try {
          await writeFile(temporary, await compress(bytes, QUICKEST), { flush: true });
        } finally {
          if (isDisposed) rmSync(temporary, { force: true });
        }
        return digest;
      },
      commit: async () => {
        if (pending.size === 0) return;
        for (const [digest, temporary] of pending) if (temporary) this.#place(digest, temporary);
        await using folder = await open(this.path, "r");
        // Windows has no such call for a folder.
        if (process.platform !== "win32") await folder.sync();
        for (const digest of pending.keys()) this.#held.add(digest);
        pending.clear();
      },
      [Symbol.dispose]: dispose,
    };
  }

  #sharedPathOf(digest: string): string | undefined {
    return this.sharedPath && join(this.sharedPath, digest);
  }

  /** Links another run's file, unless that is damaged, in which case no later run is offered it. */
  #borrow(digest: string, path: string): boolean {
    const shared = this.#sharedPathOf(digest);
    if (!shared || !existsSync(shared) || !tryToLink(shared, path)) return false;
    if (readIfWhole(path, digest)) return true;
    for (const name of [path, shared]) rmSync(name, { force: true });
    return false;
  }

  #place(digest: string, temporary: string): void {
    const [own, shared] = [this.pathOf(digest), this.#sharedPathOf(digest)];
    let source = temporary;
    if (this.sharedPath && shared && statSync(temporary).nlink === 1) {
      mkdirSync(this.sharedPath, { recursive: true });
      // Another unit or run may have stored the same meanwhile.
      const theirs = `${own}.${writerName()}.tmp`;
      if (!tryToLink(temporary, shared) && this.#borrow(digest, theirs)) source = theirs;
    }
    renameSync(source, own);
    // Renaming one link of a file to another does nothing.
    for (const name of new Set([source, temporary])) rmSync(name, { force: true });
  }
}

/** Removes what no run links to any more, and gives the bytes that it held. A run that takes it meanwhile keeps it. */
export function removeUnusedContent(sharedPath: string): number {
  let bytes = 0;
  for (const digest of new ContentStore(sharedPath).list()) {
    const stats = statSync(join(sharedPath, digest), { throwIfNoEntry: false });
    if (stats?.nlink !== 1) continue;
    rmSync(join(sharedPath, digest), { force: true });
    bytes += stats.size;
  }
  return bytes;
}

/** Where it fails, as on a file system with no hard links, a run has a copy of its own. */
function tryToLink(from: string, to: string): boolean {
  try {
    linkSync(from, to);
    return true;
  } catch {
    return false;
  }
}

function readChecked(path: string, digest: string): Buffer {
  let bytes: Buffer | undefined;
  try {
    bytes = zstdDecompressSync(readFileSync(path), { maxOutputLength: MAX_CONTENT_BYTES, chunkSize: 2 ** 17 });
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException;
    if (code === "ENOENT") throw new DamageError(path, "is missing");
    if (syscall) throw error;
  }
  if (!bytes || contentDigestOf(bytes) !== digest) throw new DamageError(path, "is damaged or cut short");
  return bytes;
}

function readIfWhole(path: string | undefined, digest: string): Buffer | undefined {
  try {
    return path && existsSync(path) ? readChecked(path, digest) : undefined;
  } catch (error) {
    if (!(error instanceof DamageError)) throw error;
  }
}
