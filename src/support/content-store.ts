import { hash, randomUUID } from "node:crypto";
import {
  appendFileSync,
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
} from "node:fs";
import { open, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { constants, zstdCompress, zstdDecompressSync } from "node:zlib";
import { writerName } from "./atomic-file.ts";
import { DamageError } from "./errors.ts";

/** A file from another machine could otherwise expand until memory is full. */
export const MAX_CONTENT_BYTES = 2 ** 28;

const FLUSHES_AT_ONCE = 16;
/** A link of each run's, by which it shows at a glance that a run's folder was deleted. */
const CLAIM = "claim";
const CLAIMS = "claims";
const DIGEST = /^[0-9a-f]{64}$/;
const QUICKEST = { params: { [constants.ZSTD_c_compressionLevel]: 1 }, chunkSize: 2 ** 16 };
const compress = promisify(zstdCompress);

export function contentDigestOf(bytes: string | Uint8Array): string {
  return hash("sha256", bytes);
}

/** Content that counts only once it is committed. Disposing of it drops the rest, and leaves it fit for more. */
export interface ContentBatch extends Disposable {
  /** The bytes must stay as they are until this resolves. */
  add(bytes: Uint8Array, digest?: string): Promise<string>;
  /** Whether this or any other run has it whole, in which case it is added. Never ask for a digest that a sandbox gave. */
  addIfStored(digest: string): boolean;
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
  #isOpen = false;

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

  /** Throws a `DamageError` if it is plainly lost, without reading it. */
  require(digest: string): void {
    const path = this.pathOf(digest);
    const size = statSync(path, { throwIfNoEntry: false })?.size;
    if (!size) throw new DamageError(path, size === 0 ? "is damaged or cut short" : "is missing");
  }

  batch(): ContentBatch {
    /** By digest, the temporary file. There is none for what the run already has. */
    const pending = new Map<string, string | undefined>();
    const temporaryFor = (digest: string) => `${this.pathOf(digest)}.${writerName()}.tmp`;
    const addIfStored = (digest: string) => {
      if (this.#held.has(digest) || pending.has(digest)) return true;
      this.#open();
      const link = isWhole(this.pathOf(digest), digest) ? undefined : temporaryFor(digest);
      if (link && !this.#borrow(digest, link)) return false;
      pending.set(digest, link);
      return true;
    };
    return {
      addIfStored,
      add: async (bytes, digest = contentDigestOf(bytes)) => {
        if (bytes.length > MAX_CONTENT_BYTES)
          throw new RangeError(`${bytes.length} bytes are too many to store as one`);
        if (addIfStored(digest)) return digest;
        const temporary = temporaryFor(digest);
        pending.set(digest, temporary);
        try {
          await writeFile(temporary, await compress(bytes, QUICKEST));
        } finally {
          if (pending.get(digest) !== temporary) rmSync(temporary, { force: true });
        }
        return digest;
      },
      commit: async () => {
        if (pending.size === 0) return;
        const temporaries = [...pending.values()].filter((path) => path !== undefined);
        const written = temporaries.filter((path) => statSync(path).nlink === 1);
        // Together, since a file system serves many such calls with one write of its journal.
        while (written.length > 0)
          await Promise.all(written.splice(0, FLUSHES_AT_ONCE).map((path) => flush(path, "r+")));
        for (const [digest, temporary] of pending) if (temporary) this.#place(digest, temporary);
        // Windows has no such call for a folder.
        if (process.platform !== "win32") await flush(this.path, "r");
        for (const digest of pending.keys()) this.#held.add(digest);
        pending.clear();
      },
      [Symbol.dispose]: () => {
        for (const temporary of pending.values()) if (temporary) rmSync(temporary, { force: true });
        pending.clear();
      },
    };
  }

  /** Before the first write. It also frees what runs used whose folders have been deleted by hand. */
  #open(): void {
    if (this.#isOpen) return;
    mkdirSync(this.path, { recursive: true });
    if (this.sharedPath) {
      const [own, claims] = [join(this.path, CLAIM), join(this.sharedPath, CLAIMS)];
      mkdirSync(claims, { recursive: true });
      appendFileSync(own, "");
      if (statSync(own).nlink === 1) tryToLink(own, join(claims, randomUUID()));
      if (onlyLinksIn(claims).length > 0) removeUnusedContent(this.sharedPath);
    }
    this.#isOpen = true;
  }

  #sharedPathOf(digest: string): string | undefined {
    return this.sharedPath && join(this.sharedPath, digest);
  }

  /** Links another run's file, unless that is damaged, in which case no later run is offered it. */
  #borrow(digest: string, path: string): boolean {
    const shared = this.#sharedPathOf(digest);
    if (!shared || !existsSync(shared) || !tryToLink(shared, path)) return false;
    if (isWhole(path, digest)) return true;
    for (const name of [path, shared]) rmSync(name, { force: true });
    return false;
  }

  #place(digest: string, temporary: string): void {
    const [own, shared] = [this.pathOf(digest), this.#sharedPathOf(digest)];
    let source = temporary;
    if (shared && statSync(temporary).nlink === 1) {
      // Another unit or run may have stored the same meanwhile.
      const theirs = `${own}.${writerName()}.tmp`;
      if (!tryToLink(temporary, shared) && this.#borrow(digest, theirs)) source = theirs;
    }
    renameSync(source, own);
    // Renaming one link of a file to another does nothing.
    for (const name of new Set([source, temporary])) rmSync(name, { force: true });
  }
}

/** Removes what no run links to any more. A run that takes it meanwhile keeps it. */
export function removeUnusedContent(sharedPath: string): void {
  const lapsedClaims = onlyLinksIn(join(sharedPath, CLAIMS));
  for (const path of [...onlyLinksIn(sharedPath), ...lapsedClaims]) rmSync(path, { force: true });
}

/** The paths of the files that have no other name. */
function onlyLinksIn(folder: string): string[] {
  return (existsSync(folder) ? readdirSync(folder) : [])
    .map((name) => join(folder, name))
    .filter((path) => {
      const stats = statSync(path, { throwIfNoEntry: false });
      return stats?.isFile() && stats.nlink === 1;
    });
}

/** Where it fails, as on a file system with no hard links, the caller keeps a copy instead. */
export function tryToLink(from: string, to: string): boolean {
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

function isWhole(path: string, digest: string): boolean {
  try {
    return existsSync(path) && Boolean(readChecked(path, digest));
  } catch (error) {
    if (error instanceof DamageError) return false;
    throw error;
  }
}

async function flush(path: string, flags: string): Promise<void> {
  await using file = await open(path, flags);
  await file.sync();
}
