import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { mkdir, readdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { readJson, writeJson } from "../atomic-file.ts";
import { digestOf } from "../digest.ts";
import { isWriterDead, writerName } from "../writer-name.ts";
import type { RunFolder } from "./run-folder.ts";
import { LATEST_UNITS, TABLE_NAMES, TABLES, type TableName, viewOf } from "./tables/views.ts";

/** Snapshots of another layout are ignored, and made again from the records. */
const LAYOUT = digestOf([
  LATEST_UNITS,
  TABLE_NAMES.map((table) => [Object.entries(TABLES[table].types), viewOf(table).query]),
]);

const MANIFEST = "manifest.json";
const COVERED = "records.txt";
const GRACE_MS = 3_600_000;

interface Manifest {
  layout: string;
  run: string;
  /** What `stampOf` gave before the records were listed. */
  stamp: string | null;
  sizes: Record<string, number>;
}

/** A run's tables as Parquet, in a folder that never changes once its manifest is written, so readers need no lock. */
export class Snapshot {
  readonly path: string;
  readonly stamp: string | null;

  private constructor(path: string, stamp: string | null) {
    this.path = path;
    this.stamp = stamp;
  }

  /** The newest one that is whole. */
  static of(folder: RunFolder): Snapshot | undefined {
    const root = snapshotsPath(folder);
    for (const name of orNothing(() => readdirSync(root).sort().reverse()) ?? []) {
      const snapshot = orNothing(() => Snapshot.#read(join(root, name), folder));
      if (snapshot) return snapshot;
    }
  }

  static #read(path: string, folder: RunFolder): Snapshot | undefined {
    const { layout, run, stamp, sizes } = readJson<Manifest>(join(path, MANIFEST));
    const whole = Object.entries(sizes).every(([file, size]) => statSync(join(path, file)).size === size);
    return layout === LAYOUT && run === folder.run && whole ? new Snapshot(path, stamp) : undefined;
  }

  static async write(
    folder: RunFolder,
    { stamp, covered }: { stamp: string | null; covered: string[] },
    writeTable: (table: TableName, path: string) => Promise<unknown>,
  ): Promise<void> {
    const root = snapshotsPath(folder);
    const previous = Snapshot.of(folder);
    // Counted, not timed, so that the newest sorts last whatever the clock does.
    const number = previous ? Number.parseInt(previous.path.slice(root.length + 1), 10) + 1 : 1;
    const snapshot = new Snapshot(join(root, `${String(number).padStart(8, "0")}-${writerName()}`), stamp);
    await mkdir(snapshot.path, { recursive: true });
    for (const table of TABLE_NAMES) await writeTable(table, snapshot.pathOf(table));
    await writeFile(join(snapshot.path, COVERED), covered.join("\n"));
    const sizes = (await readdir(snapshot.path)).map((file) => [file, statSync(join(snapshot.path, file)).size]);
    const manifest: Manifest = { layout: LAYOUT, run: folder.run, stamp, sizes: Object.fromEntries(sizes) };
    await writeJson(join(snapshot.path, MANIFEST), manifest);
    await removeOld(root, (name) => join(root, name) !== previous?.path);
  }

  pathOf(table: TableName): string {
    return join(this.path, `${table}.parquet`);
  }

  /** The versions of the record files that it holds. */
  covered(): Set<string> {
    return new Set(readFileSync(join(this.path, COVERED), "utf8").split("\n").filter(Boolean));
  }
}

/** Recent entries stay, since another process may be reading or writing them, unless their writer died half-way. */
export async function removeOld(folder: string, matches: (name: string) => boolean): Promise<void> {
  for (const name of (await readdir(folder)).filter(matches)) {
    const stats = statSync(join(folder, name), { throwIfNoEntry: false });
    const isAbandoned = isWriterDead(name) && !existsSync(join(folder, name, MANIFEST));
    if (stats && (isAbandoned || Date.now() - stats.mtimeMs > GRACE_MS))
      await rm(join(folder, name), { recursive: true, force: true });
  }
}

function snapshotsPath(folder: RunFolder): string {
  return join(folder.path, "snapshots");
}

/** A snapshot is derived, so one that cannot be read is simply not there. */
function orNothing<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
