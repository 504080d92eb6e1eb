/**
 * How `matrix.duckdb` is replaced. The file of that name is never written to: a new one is made beside it from an earlier
 * one, and renamed. Copying a large file would cost as much as all the results, so the one that was replaced is kept as a
 * spare, and the two take turns.
 */
import { type BigIntStats, constants, fstatSync, readdirSync, statSync } from "node:fs";
import { copyFile, link, mkdir, readdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { readJson, replaceFile, writeJson } from "../support/atomic-file.ts";
import { messageOf } from "../support/errors.ts";

/** Within the results. */
export const DATABASE_FILE = "matrix.duckdb";

/** A smaller file is copied in a few milliseconds, which is not worth the room for a second one. */
export const SPARE_FROM_BYTES = 16 * 2 ** 20;

/** What one file holds. It is noted beside the file, and counts only while nothing has written to that. */
export interface Contents {
  layout: string;
  /** Stands for the files of imported means. */
  aggregates: string;
  runs: PublishedRun[];
  /** Of the snapshots whose rows were deleted from it. */
  deletedBytes: number;
}

export interface PublishedRun {
  run: string;
  /** Its folder's name, stamp and size. */
  snapshot: string;
  stamp: string | null;
  bytes: number;
}

const cachePath = (resultsPath: string) => join(resultsPath, "cache", "database");
const sparePath = (resultsPath: string) => join(cachePath(resultsPath), "spare");
const statOf = (path: string) => statSync(path, { bigint: true, throwIfNoEntry: false });
const noteName = (stats: BigIntStats | undefined) => `${stats?.ino}-${stats?.size}-${stats?.mtimeNs}.json`;

/** Undefined if the file is missing, or is not as it was published. */
export function contentsOf(resultsPath: string, path = join(resultsPath, DATABASE_FILE)): Contents | undefined {
  try {
    return readJson<Contents>(join(cachePath(resultsPath), noteName(statOf(path))));
  } catch {
    return undefined;
  }
}

/** Takes the file away, since some of its scores no longer count. The next one is still made from it. */
export async function withdrawDatabase(resultsPath: string): Promise<void> {
  await mkdir(cachePath(resultsPath), { recursive: true });
  const path = join(resultsPath, DATABASE_FILE);
  // A rename may fail, and does nothing if the spare is a link to the same file.
  await rename(path, sparePath(resultsPath)).catch(() => {});
  await rm(path, { force: true });
}

export interface DatabaseWriter {
  /** Whether a file that holds this is worth bringing up to date. */
  canUpdate(held: Contents): boolean;
  /** Brings the file up to date, or creates it if it holds nothing, and gives what it then holds. */
  write(path: string, held: Contents | undefined): Promise<Contents>;
}

export async function replaceDatabase(resultsPath: string, writer: DatabaseWriter): Promise<void> {
  const [published, spare] = [join(resultsPath, DATABASE_FILE), sparePath(resultsPath)];
  const usable = (path: string) => {
    const held = contentsOf(resultsPath, path);
    return held && writer.canUpdate(held) ? held : undefined;
  };
  const takeSpare = async (path: string) => {
    await rename(spare, path);
    return isInUse(path) ? undefined : usable(path);
  };
  const copyPublished = async (path: string) => {
    const [before, held] = [noteName(statOf(published)), usable(published)];
    if (held) await copyFile(published, path, constants.COPYFILE_FICLONE);
    return noteName(statOf(published)) === before ? held : undefined;
  };

  await mkdir(cachePath(resultsPath), { recursive: true });
  await replaceFile(published, async (path) => {
    const discard = () => Promise.all([path, `${path}.wal`].map((file) => rm(file, { force: true })));
    const attempt = async (begin: (path: string) => Promise<Contents | undefined>) => {
      // There may be no such file, and DuckDB refuses a spare that a notebook still has open. A new file would
      // only need more memory, so the lack of that is left to the caller.
      const contents = await begin(path)
        .then((held) => held && writer.write(path, held))
        .catch((error) => (/Out of Memory/.test(messageOf(error)) ? Promise.reject(error) : undefined));
      if (!contents) await discard();
      return contents;
    };
    const contents =
      (await attempt(takeSpare)) ?? (await attempt(copyPublished)) ?? (await writer.write(path, undefined));
    await writeJson(join(cachePath(resultsPath), noteName(statOf(path))), contents);
    // A notebook's unsaved edits of the old file would be applied to the new one.
    await rm(`${published}.wal`, { force: true });
    // Some file systems have no links, and then the next file begins as a copy.
    if ((statOf(published)?.size ?? 0) >= SPARE_FROM_BYTES && usable(published))
      await link(published, spare).catch(() => {});
  });

  const notes = (await readdir(cachePath(resultsPath))).filter((name) => name.endsWith(".json"));
  const needed = [published, spare].map((path) => noteName(statOf(path)));
  for (const name of notes) if (!needed.includes(name)) await rm(join(cachePath(resultsPath), name), { force: true });
}

/** In the ways that DuckDB's lock does not show: under another name, as in a backup, or by this very process. */
function isInUse(path: string): boolean {
  const { nlink, ino, dev } = statSync(path, { bigint: true });
  const isThisFile = (descriptor: string) => {
    try {
      const open = fstatSync(Number(descriptor), { bigint: true });
      return open.ino === ino && open.dev === dev;
    } catch {
      return false;
    }
  };
  return nlink > 1 || readdirSync("/dev/fd").some(isThisFile);
}
