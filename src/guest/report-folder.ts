import { isUtf8 } from "node:buffer";
import { hash } from "node:crypto";
import {
  closeSync,
  constants,
  lstatSync,
  openSync,
  type PathLike,
  readdirSync,
  readlinkSync,
  readSync,
  type Stats,
} from "node:fs";
import { relative } from "node:path";
import type { Duplex } from "node:stream";
import { OWN_DIR } from "../sandbox/layout.ts";
import { ByteReader } from "../support/byte-reader.ts";
import { comparePaths, digestOfPieces, type Known, MAX_LINE_BYTES, PIECE_BYTES, type Report } from "./listing.ts";
import type { Operations } from "./protocol.ts";

// File calls here are synchronous: the others start threads, which fails once an agent has used up its process limit.

const BATCH_BYTES = 2 ** 18;
/** The host gives up on a guest that is silent for long. */
const SILENCE_MS = 5000;
/** Most reports send less, and are spared a second walk to measure the folder. */
const UNMEASURED_BYTES = 2 ** 22;
/** A process that is still running may have put a link or a pipe in a file's place. */
const READ_PLAIN = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;

interface Found {
  path: string;
  /** Its name need not be UTF-8. */
  place: PathLike;
  stats: Stats;
}

/** Reads what the host knows, and reports the folder. A file is known by its content alone, since an agent can set any time. */
export async function reportFolder(
  { folder, digestsOnly, maxBytes = Infinity }: Operations["report"],
  stream: Duplex,
): Promise<void> {
  const lines = new ByteReader(stream.iterator({ destroyOnReturn: false }));
  const nextKnown = async (): Promise<Known | undefined> => JSON.parse((await lines.line(MAX_LINE_BYTES)) ?? "null");
  const reports = new Reports(stream);
  const firstNames = new Map<string, string>();
  let [known, index] = [await nextKnown(), 0];
  let sentBytes = 0;
  let isTooLarge: boolean | undefined;

  for (const found of walk(folder)) {
    const { path, place, stats } = found;
    for (; known && comparePaths(known[0], path) < 0; index++) known = await nextKnown();
    const [, type, knownMode, size, mark] = known?.[0] === path ? known : [];
    const [mode, mtime] = [stats.mode & 0o7777, Math.floor(stats.mtimeMs / 1000)];
    const newMode = mode === knownMode ? undefined : mode;
    const inode = stats.nlink > 1 && stats.isFile() ? `${stats.dev} ${lstatOrNothing(place, true)?.ino}` : undefined;

    if (stats.isDirectory()) {
      if (type === "directory") reports.keep(index, newMode);
      else reports.add({ type: "directory", path, mode });
    } else if (stats.isSymbolicLink()) {
      const target = orNothing(() => readlinkSync(place));
      if (type === "link" && target === mark) reports.keep(index);
      else if (target) reports.add({ type: "link", path, target });
    } else if (inode && firstNames.has(inode)) {
      reports.add({ type: "hard link", path, target: firstNames.get(inode) as string });
    } else if (stats.isFile()) {
      const descriptor = orNothing(() => openSync(place, READ_PLAIN));
      if (descriptor === undefined) continue;
      try {
        if (inode) firstNames.set(inode, path);
        if (type === "file" && size === stats.size && mark === digestOfFile(descriptor, size)) {
          reports.keep(index, newMode, mtime);
        } else if (digestsOnly) {
          reports.add({
            type: "file",
            path,
            mode,
            size: stats.size,
            mtime,
            digest: digestOfFile(descriptor, stats.size),
          });
        } else {
          sentBytes += stats.size;
          if (sentBytes > UNMEASURED_BYTES) isTooLarge ??= holdsMoreThan(folder, maxBytes);
          if (isTooLarge) break;
          reports.add({ type: "file", path, mode, size: stats.size, mtime });
          for (let start = 0; start < stats.size; start += BATCH_BYTES) {
            reports.add(fill(Buffer.allocUnsafe(Math.min(BATCH_BYTES, stats.size - start)), descriptor, start));
            if (reports.areDue) await reports.send();
          }
        }
      } finally {
        closeSync(descriptor);
      }
    }
    if (reports.areDue) await reports.send();
  }
  if (isTooLarge) reports.add({ type: "too large" });
  while (known) known = await nextKnown();
  await reports.send();
}

/** It errs only towards no, as when it runs out of time, since the host counts what it gets in any case. */
function holdsMoreThan(folder: string, maxBytes: number): boolean {
  const [deadline, inodes] = [Date.now() + SILENCE_MS, new Set<string>()];
  let bytes = 0;
  for (const { place, stats } of walk(folder)) {
    if (Date.now() > deadline) break;
    const inode = `${stats.dev} ${stats.ino}`;
    if (!stats.isFile() || inodes.has(inode)) continue;
    if (stats.nlink > 1) inodes.add(inode);
    const descriptor = orNothing(() => openSync(place, READ_PLAIN));
    if (descriptor === undefined) continue;
    closeSync(descriptor);
    bytes += stats.size;
    if (bytes > maxBytes) return true;
  }
  return false;
}

/** Gathers reports into batches, and known things that follow each other into one report. */
class Reports {
  readonly #stream: Duplex;
  #batch: Buffer[] = [];
  #bytes = 0;
  #sentAt = Date.now();
  #run: (Report & { type: "known" }) | undefined;

  constructor(stream: Duplex) {
    this.#stream = stream;
  }

  get areDue(): boolean {
    return this.#bytes >= BATCH_BYTES || Date.now() - this.#sentAt > SILENCE_MS;
  }

  keep(index: number, mode?: number, mtime?: number): void {
    const run = this.#run;
    if (run && run.index + run.count === index && run.mode === mode && (mtime ?? run.mtime) === (run.mtime ?? mtime)) {
      run.count++;
      run.mtime ??= mtime;
      return;
    }
    this.#endRun();
    this.#run = { type: "known", index, count: 1, mode, mtime };
  }

  add(report: Report | Buffer): void {
    this.#endRun();
    const bytes = Buffer.isBuffer(report) ? report : Buffer.from(`${JSON.stringify(report)}\n`);
    this.#batch.push(bytes);
    this.#bytes += bytes.length;
  }

  send(): Promise<void> {
    this.#endRun();
    const whole = Buffer.concat(this.#batch);
    [this.#batch, this.#bytes, this.#sentAt] = [[], 0, Date.now()];
    return new Promise((resolve, reject) => this.#stream.write(whole, (error) => (error ? reject(error) : resolve())));
  }

  #endRun(): void {
    const run = this.#run;
    this.#run = undefined;
    if (run) this.add(run);
  }
}

/** In the order of `comparePaths`. What cannot be read, such as a path that is too long, is passed over. */
function* walk(root: string): Generator<Found> {
  const childrenOf = (parent: string, place: PathLike) => {
    const names = orNothing(() => readdirSync(place)) ?? [];
    const exact = typeof place !== "string" || names.some((name) => name.includes("\ufffd"));
    const children = exact
      ? [...byText(orNothing(() => readdirSync(place, "buffer")) ?? [])].map(([text, name]) => ({
          path: `${parent}${text}`,
          place: Buffer.concat([Buffer.from(place as string), Buffer.from("/"), name]) as PathLike,
        }))
      : names.map((name) => ({ path: `${parent}${name}`, place: `${place}/${name}` }));
    return children.sort((a, b) => (a.path < b.path ? 1 : -1));
  };
  const own = relative(root, OWN_DIR);
  const pending = childrenOf("", root).filter(({ path }) => path !== own);
  for (let next = pending.pop(); next; next = pending.pop()) {
    const stats = lstatOrNothing(next.place, false) as Stats | undefined;
    if (!stats) continue;
    yield { ...next, stats };
    if (stats.isDirectory()) for (const child of childrenOf(`${next.path}/`, next.place)) pending.push(child);
  }
}

/** Names that are not UTF-8 may read alike, and are then numbered, so that none hides another. */
function byText(names: Buffer[]): Map<string, Buffer> {
  const [named, counts] = [new Map<string, Buffer>(), new Map<string, number>()];
  for (const name of names.sort((a, b) => Number(isUtf8(b)) - Number(isUtf8(a)) || a.compare(b))) {
    let [text, count] = [`${name}`, counts.get(`${name}`) ?? 1];
    while (named.has(text)) text = `${name}~${++count}`;
    counts.set(`${name}`, count);
    named.set(text, name);
  }
  return named;
}

/** Only a bigint holds every inode's number. */
function lstatOrNothing(place: PathLike, bigint: boolean) {
  return orNothing(() => lstatSync(place, { bigint }));
}

let scratch: Buffer | undefined;

function digestOfFile(descriptor: number, size: number): string {
  scratch ??= Buffer.allocUnsafe(PIECE_BYTES);
  const digests: string[] = [];
  for (let start = 0; start < size; start += PIECE_BYTES) {
    digests.push(hash("sha256", fill(scratch.subarray(0, Math.min(PIECE_BYTES, size - start)), descriptor, start)));
  }
  return digestOfPieces(digests);
}

/** With zeros for what a file has lost since its size was taken. */
function fill(bytes: Buffer, descriptor: number, start: number): Buffer {
  for (let filled = 0; filled < bytes.length; ) {
    const length = orNothing(() => readSync(descriptor, bytes, filled, bytes.length - filled, start + filled));
    if (!length) return bytes.fill(0, filled);
    filled += length;
  }
  return bytes;
}

function orNothing<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
