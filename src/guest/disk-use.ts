/** How much of the engine's disk this sandbox has taken, found from inside it so that it is the same on every back end. */
import { lstatSync, readdirSync, readFileSync, type Stats, statfsSync, statSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { livingProcesses } from "./processes.ts";

/** The least that a file counts as, since a disk can run out of inodes too. */
export const FILE_BYTES = 4096;

const OVERLAY_FS = 0x794c7630;
/** The channel is served between batches. Reading in other threads would fail once the process limit is used up. */
const BATCH = 2000;

// Paths are kept in latin1, which holds any bytes.
const raw = (path: string) => Buffer.from(path, "latin1");

/** The bytes of all files that were made or changed since the sandbox started, in its root and its volumes. */
export async function measureDiskUse(): Promise<number> {
  const disk = statfsSync("/");
  const isOnDisk = (path: string) => unlessGone(() => statfsSync(raw(path)).blocks === disk.blocks);
  const mounts = readMounts();
  const counted = new Set<number>();
  let [bytes, visits] = [0, 0];
  const count = ({ ino, nlink, blocks }: Stats) => {
    if (counted.has(ino)) return;
    if (nlink !== 1) counted.add(ino);
    bytes += Math.max(FILE_BYTES, blocks * 512);
  };

  const roots = [...mounts].flatMap(([path, isWritable]) => (isWritable && isOnDisk(path) ? path : []));
  for (const root of new Set(["/", ...roots])) {
    // An overlay copies every folder above a file that changes, so an old folder holds nothing new. The exceptions are
    // those that the engine had copied already, to make its mount points.
    const isOverlay = root === "/" && disk.type === OVERLAY_FS;
    const mayHoldNew = (folder: string) => !isOverlay || mounts.keys().some((path) => path.startsWith(`${folder}/`));
    const folders = [root === "/" ? "" : root];
    for (let folder = folders.pop(); folder !== undefined; folder = folders.pop()) {
      for (const name of namesIn(folder)) {
        if (++visits % BATCH === 0) await setImmediate();
        const path = `${folder}/${name}`;
        const stats = !mounts.has(path) && unlessGone(() => lstatSync(raw(path)));
        if (!stats) continue;
        const isNew = stats.ctimeMs >= performance.timeOrigin;
        if (isNew) count(stats);
        if (stats.isDirectory() && (isNew || mayHoldNew(path))) folders.push(path);
      }
    }
  }

  // A temporary file often has no name, and takes its space for as long as it is open.
  for (const { id } of livingProcesses()) {
    for (const path of namesIn(`/proc/${id}/fd`).map((name) => `/proc/${id}/fd/${name}`)) {
      const stats = unlessGone(() => statSync(path));
      if (stats?.isFile() && stats.nlink === 0 && isOnDisk(path)) count(stats);
    }
  }
  return bytes;
}

/** Whether each is writable, by its path. */
function readMounts(): Map<string, boolean> {
  const lines = readFileSync("/proc/self/mounts", "latin1").matchAll(/^\S+ (\S+) \S+ (r[ow])/gm);
  const unescaped = (path: string) => path.replace(/\\(\d{3})/g, (_, code) => String.fromCharCode(Number(`0o${code}`)));
  return new Map(lines.map(([, path = "", mode]) => [unescaped(path), mode === "rw"]));
}

function namesIn(folder: string): string[] {
  return unlessGone(() => readdirSync(raw(`${folder}/`), "latin1")) ?? [];
}

function unlessGone<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
