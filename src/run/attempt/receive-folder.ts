import { Readable } from "node:stream";
import * as z from "zod";
import type { FileEntry } from "../../catalog/files/files.ts";
import { MAX_WORKSPACE_BYTES } from "../../catalog/tasks/limits.ts";
import type { Redactor } from "../../gateway/record/redactor.ts";
import type { Listed, ListedFile } from "../../grade/workspace/stored-workspace.ts";
import { MAX_ENTRIES } from "../../grade/workspace/workspace.ts";
import {
  comparePaths,
  digestOfPieces,
  type Known,
  MAX_LINE_BYTES,
  PIECE_BYTES,
  type Report,
} from "../../guest/listing.ts";
import { asReports } from "../../sandbox/archive.ts";
import { ByteReader } from "../../support/byte-reader.ts";
import { type ContentBatch, contentDigestOf } from "../../support/content-store.ts";
import { UnitError } from "../../support/errors.ts";

/** From this size a file is stored by itself. */
const ALONE_FROM_BYTES = 2 ** 14;
const USUAL_BUNDLE_BYTES = 2 ** 16;
const MAX_BUNDLE_BYTES = 2 ** 19;
/** Less than a block of a disk, so sharing it would save nothing. */
const MAX_INLINE_BYTES = 2048;
/** What a name counts for against the limit, as in a tar archive. */
const ENTRY_BYTES = 512;
/** Names are held in memory. */
const MAX_NAME_CHARACTERS = 2 ** 28;
const LINES_AT_ONCE = 1024;

const [count, mode, mtime] = [z.int().min(0), z.int().min(0).max(0o7777), z.number()];
const reportSchema = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("known"),
    index: count,
    count: count.min(1),
    mtime: mtime.optional(),
    mode: mode.optional(),
  }),
  z.object({
    type: z.literal("file"),
    path: z.string(),
    mode,
    size: count,
    mtime,
    digest: z.hex().length(64).optional(),
  }),
  z.object({ type: z.literal("directory"), path: z.string(), mode }),
  z.object({ type: z.enum(["link", "hard link"]), path: z.string(), target: z.string() }),
  z.object({ type: z.literal("too large") }),
]);

/** A file that `isClaimed` came as a digest alone. That is only the sandbox's word, and must never name content. */
export type Reported = Listed & { isClaimed?: true };

export interface Received {
  files: Reported[];
  /** For each of them. */
  mtimes: number[];
}

/**
 * Stores a folder as a guest reports it, without granted values. Over the limit, it empties the batch and gives nothing.
 *
 * The reports are untrusted. The host hashes the bytes that come, and other content can be named only by its place in
 * `known`. So a sandbox can neither reach nor replace any content beyond that.
 */
export async function receiveFolder(
  reports: AsyncIterable<Buffer>,
  known: readonly Reported[],
  batch: ContentBatch,
  redactor: Redactor,
  digestsOnly = false,
): Promise<Received | undefined> {
  const [reader, packer] = [new ByteReader(reports), new Packer(batch)];
  const { files, mtimes }: Received = { files: [], mtimes: [] };
  let [bytes, characters] = [0, 0];
  const fits = (entry: Reported, mtime = 0) => {
    files.push(entry);
    mtimes.push(mtime);
    bytes += ENTRY_BYTES + (entry.type === "file" && !entry.isClaimed ? entry.size : 0);
    characters += entry.path.length + ("target" in entry ? entry.target.length : 0);
    if (bytes <= MAX_WORKSPACE_BYTES && files.length <= MAX_ENTRIES && characters <= MAX_NAME_CHARACTERS) return true;
    batch[Symbol.dispose]();
    return false;
  };

  try {
    for (let line = await reader.line(MAX_LINE_BYTES); line !== undefined; line = await reader.line(MAX_LINE_BYTES)) {
      const report: Report = reportSchema.parse(JSON.parse(line));
      if (report.type === "too large") {
        batch[Symbol.dispose]();
        return undefined;
      }
      if (report.type === "known") {
        const { index, count, mode, mtime } = report;
        if (index + count > known.length) throw new SyntaxError("it names a file that the host does not know");
        for (const entry of known.slice(index, index + count)) {
          if (!fits(mode !== undefined && "mode" in entry ? { ...entry, mode } : entry, mtime)) return undefined;
        }
        continue;
      }
      const path = redactor.data(report.path);
      if (report.type === "file") {
        const { mode, size, mtime, digest = "" } = report;
        if (Boolean(digest) !== digestsOnly) throw new SyntaxError("it has a file in another form than was asked for");
        const file: ListedFile = { path, type: "file", mode, size, digest, ...(digestsOnly && { isClaimed: true }) };
        if (!fits(file, mtime)) return undefined;
        if (!digestsOnly) await packer.add(file, redactor.isIdle ? reader : redacted(reader, size, redactor));
      } else if (report.type === "directory") {
        if (!fits({ path, type: "directory", mode: report.mode })) return undefined;
      } else if (!fits({ path, type: report.type, target: redactor.data(report.target) })) return undefined;
    }
  } catch (error) {
    if (!(error instanceof SyntaxError || error instanceof z.ZodError)) throw error;
    throw new UnitError("sandbox", "the guest's report of the workspace is malformed");
  } finally {
    await reader.close();
  }
  await packer.finish();
  return { files, mtimes };
}

/** A folder with more is over the limit whatever else is in it. Claimed files are not stored, so they do not count. */
export function maxBytesBeside(known: readonly Reported[]): number {
  const claimed = known.reduce((sum, entry) => sum + (entry.type === "file" && entry.isClaimed ? entry.size : 0), 0);
  return MAX_WORKSPACE_BYTES + claimed;
}

/** What a guest is told of them. */
export function* linesOf(known: readonly Listed[]): Generator<string> {
  const lineOf = (entry: Listed): Known => {
    if (entry.type === "file") return [entry.path, entry.type, entry.mode, entry.size, entry.digest];
    return entry.type === "directory"
      ? [entry.path, entry.type, entry.mode]
      : [entry.path, entry.type, 0, 0, entry.target];
  };
  for (let start = 0; start < known.length; start += LINES_AT_ONCE) {
    const lines = known.slice(start, start + LINES_AT_ONCE).map((entry) => `${JSON.stringify(lineOf(entry))}\n`);
    yield lines.join("");
  }
}

/** What a guest would report of a folder that holds just these. */
export function reportsOf(files: readonly FileEntry[]): AsyncGenerator<Buffer> {
  const byPath = new Map(files.map((file) => [file.path, file]));
  const inOrder = [...byPath.values()].sort((a, b) => comparePaths(a.path, b.path));
  return asReports(inOrder, 0);
}

function redacted(reader: ByteReader, size: number, redactor: Redactor): ByteReader {
  async function* pieces() {
    for (let left = size; left > 0; left -= PIECE_BYTES) yield await reader.take(Math.min(left, PIECE_BYTES));
  }
  return new ByteReader(Readable.from(pieces()).compose(redactor.bytes()));
}

/** Puts the bytes of files in the store, and notes in each where they are. */
class Packer {
  readonly #batch: ContentBatch;
  #bundle: { file: ListedFile; bytes: Buffer }[] = [];
  #bundleBytes = 0;

  constructor(batch: ContentBatch) {
    this.#batch = batch;
  }

  async add(file: ListedFile, reader: ByteReader): Promise<void> {
    if (file.size > 0 && file.size < ALONE_FROM_BYTES) return this.#addSmall(file, await reader.take(file.size));
    const pieces: string[] = [];
    for (let left = file.size; left > 0; left -= PIECE_BYTES) {
      pieces.push(await this.#batch.add(await reader.take(Math.min(left, PIECE_BYTES))));
    }
    file.digest = digestOfPieces(pieces);
    if (pieces.length > 1) file.pieces = pieces;
  }

  async finish(): Promise<void> {
    if (this.#bundleBytes > MAX_INLINE_BYTES) return this.#endBundle();
    for (const { file, bytes } of this.#bundle) file.data = bytes.toString("base64");
  }

  /** A file's own content decides whether a bundle ends with it, so folders that differ in a few files share the rest. */
  async #addSmall(file: ListedFile, bytes: Buffer): Promise<void> {
    file.digest = contentDigestOf(bytes);
    // A copy, or it would keep the whole chunk that it came in.
    this.#bundle.push({ file, bytes: Buffer.from(bytes) });
    this.#bundleBytes += bytes.length;
    const draw = Number.parseInt(file.digest.slice(0, 8), 16) % USUAL_BUNDLE_BYTES;
    const mayEnd = draw < bytes.length && this.#bundleBytes > MAX_INLINE_BYTES;
    if (mayEnd || this.#bundleBytes >= MAX_BUNDLE_BYTES) await this.#endBundle();
  }

  async #endBundle(): Promise<void> {
    const bundle = await this.#batch.add(Buffer.concat(this.#bundle.map(({ bytes }) => bytes)));
    let offset = 0;
    for (const { file } of this.#bundle) {
      Object.assign(file, { bundle, offset });
      offset += file.size;
    }
    [this.#bundle, this.#bundleBytes] = [[], 0];
  }
}
