import { once } from "node:events";
import {
  chmodSync,
  closeSync,
  fchmodSync,
  futimesSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readSync,
  rmSync,
  statSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { Readable, Writable } from "node:stream";
import { OWN_DIR } from "../sandbox/layout.ts";
import { ByteReader } from "../support/byte-reader.ts";
import { finished, startApplet } from "./busybox.ts";
import { MAX_LINE_BYTES, type Report } from "./listing.ts";
import { EMPTY_ARCHIVE, type Operations } from "./protocol.ts";
import { inBatches } from "./streams.ts";
import { findAccount } from "./users.ts";

// File calls here are synchronous: the others start threads, which fails once an agent has used up its process limit.

const WRITE_BYTES = 2 ** 18;

/** Every unit needs this, and starting tar would cost a small one more than all its files do. */
export async function writeFiles({ user, owned }: Operations["write"], body: Readable): Promise<void> {
  const reader = new ByteReader(body.iterator({ destroyOnReturn: false }));
  let parent = "/";
  for (let line = await reader.line(MAX_LINE_BYTES); line; line = await reader.line(MAX_LINE_BYTES)) {
    const report: Extract<Report, { path: string }> = JSON.parse(line);
    const path = resolve("/", report.path);
    if (report.type === "directory") {
      mkdirSync(path, { recursive: true });
      chmodSync(path, report.mode);
      continue;
    }
    if (parent !== dirname(path)) mkdirSync(dirname(path), { recursive: true });
    parent = dirname(path);
    // What is there is replaced and never written through, since it may be a link that an agent left.
    if (lstatSync(path, { throwIfNoEntry: false })) unlinkSync(path);
    if (report.type !== "file") {
      symlinkSync(report.target, path);
      continue;
    }
    const descriptor = openSync(path, "wx");
    try {
      for (let left = report.size; left > 0; left -= WRITE_BYTES) {
        writeFileSync(descriptor, await reader.take(Math.min(left, WRITE_BYTES)));
      }
      fchmodSync(descriptor, report.mode);
      futimesSync(descriptor, report.mtime, report.mtime);
    } finally {
      closeSync(descriptor);
    }
  }
  await giveTo(user, owned);
}

export async function unpack({ folder, replace, user }: Operations["unpack"], archive: Readable): Promise<void> {
  mkdirSync(folder, { recursive: true });
  if (replace) for (const name of namesIn(folder)) rmSync(join(folder, name), { recursive: true, force: true });

  const tar = startApplet("tar", ["-x", "-o", "-C", folder]);
  // tar stops reading at the end marker, and its exit code tells whether all went well.
  archive.pipe(tar.stdin.on("error", () => archive.resume()));
  await finished(tar);
  await giveTo(user, [folder]);
}

async function giveTo(user: string | undefined, owned: readonly string[]): Promise<void> {
  const { uid, gid } = findAccount(user);
  const trees = owned.flatMap((path) => treesOf(path).map((name) => join(path, name)));
  if (uid !== 0 && trees.length > 0) await finished(startApplet("chown", ["-Rh", `${uid}:${gid}`, ...trees]));
}

function namesIn(folder: string): string[] {
  return readdirSync(folder).filter((name) => join(folder, name) !== OWN_DIR);
}

/** What stands for a whole folder in a command that descends: itself, as "", unless ours is in it. */
function treesOf(folder: string): string[] {
  return resolve(folder) === dirname(OWN_DIR) ? namesIn(folder) : [""];
}

export async function sendArchive(folder: string, destination: Writable): Promise<void> {
  const members = inspect(folder)?.isDirectory() ? treesOf(folder).map((name) => (name ? `./${name}` : ".")) : [];
  if (members.length === 0) {
    destination.write(EMPTY_ARCHIVE);
    return;
  }
  const tar = startApplet("tar", ["-c", "-C", folder, ...members]);
  const batches = tar.stdout.pipe(inBatches());
  batches.pipe(destination, { end: false });
  destination.once("close", () => tar.kill("SIGKILL"));
  // It ends with 1 after skipping a file that it cannot read, such as one whose path is too long. The rest counts.
  await Promise.all([finished(tar, [0, 1]), once(batches, "end")]);
}

export function readStart(path: string, maxBytes: number): Buffer | undefined {
  const stats = inspect(path);
  if (!stats?.isFile()) return undefined;
  const content = Buffer.alloc(Math.min(stats.size, maxBytes));
  const descriptor = openSync(path, "r");
  const length = readSync(descriptor, content);
  closeSync(descriptor);
  return content.subarray(0, length);
}

/** Whatever an agent left at a path, even a loop of links, is at worst nothing. */
function inspect(path: string) {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
}
