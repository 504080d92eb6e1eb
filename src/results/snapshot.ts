import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { mkdir, readdir, rm, writeFile } from "node:fs/promises";
import { join, relative } from "node:path";
import { isWriterDead, readJson, writeJson, writerName } from "../support/atomic-file.ts";
import { digestOf } from "../support/digest.ts";
import type { Damage } from "./damage.ts";
import type { RunFolder } from "./run-folder.ts";
import { STATUS_RULES } from "./status.ts";
import type { History } from "./summary.ts";
import { TABLE_NAMES, TABLES, type TableName, viewOf } from "./tables/views.ts";

/** Snapshots of another layout are ignored, and made again from the records. */
export const LAYOUT = digestOf([
  STATUS_RULES,
  TABLE_NAMES.map((table) => [Object.entries(TABLES[table].types), viewOf(table).query]),
]);

const MANIFEST = "manifest.json";
const COVERED = "records.txt";
const HISTORIES = "histories.jsonl";
/** Those of a whole run could be longer than a string can be. */
const HISTORIES_IN_A_LINE = 4096;
const GRACE_MS = 3_600_000;

interface Manifest {
  layout: string;
  run: string;
  /** What `stampOf` gave before the records were listed. */
  stamp: string | null;
  sizes: Record<string, number>;
  /** The files that it had to do without, from the run's folder. It counts only while they stay as they are. */
  damaged: (Damage & { version: string })[];
}

/** What a snapshot holds beside its tables. */
interface Contents {
  stamp: string | null;
  covered: string[];
  histories: ReadonlyMap<string, History>;
  damaged: Damage[];
}

/** A run's tables as Parquet, in a folder that never changes once its manifest is written, so readers need no lock. */
export class Snapshot {
  readonly folder: RunFolder;
  readonly path: string;
  readonly stamp: string | null;
  readonly damaged: Damage[];
  /** Of all its files, and of those that tell how each unit stands. */
  readonly bytes: number;
  readonly unitBytes: number;

  private constructor(folder: RunFolder, path: string, { stamp, sizes, damaged }: Manifest) {
    this.folder = folder;
    this.path = path;
    this.stamp = stamp;
    this.damaged = damaged;
    this.bytes = Object.values(sizes).reduce((total, size) => total + size);
    this.unitBytes = (sizes[HISTORIES] ?? 0) + (sizes["units.parquet"] ?? 0);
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
    const manifest = readJson<Manifest>(join(path, MANIFEST));
    const { layout, run, sizes, damaged } = manifest;
    const whole = Object.entries(sizes).every(([file, size]) => statSync(`${path}/${file}`).size === size);
    if (layout !== LAYOUT || run !== folder.run || !whole) return undefined;
    const lacking = damaged.map((damage) => ({ ...damage, path: join(folder.path, damage.path) }));
    return lacking.every((file) => versionOf(file.path) === file.version)
      ? new Snapshot(folder, path, { ...manifest, damaged: lacking })
      : undefined;
  }

  static async write(
    folder: RunFolder,
    { stamp, covered, histories, damaged }: Contents,
    writeTable: (table: TableName, path: string) => Promise<unknown>,
  ): Promise<void> {
    const root = snapshotsPath(folder);
    const previous = Snapshot.of(folder);
    // Counted, not timed, so that the newest sorts last whatever the clock does.
    const number = previous ? Number.parseInt(previous.path.slice(root.length + 1), 10) + 1 : 1;
    const path = join(root, `${String(number).padStart(8, "0")}-${writerName()}`);
    // One level at a time, so that the folder of a run that was just removed does not come back.
    await mkdir(root).catch((error) => error.code === "EEXIST" || Promise.reject(error));
    await mkdir(path);
    for (const table of TABLE_NAMES) await writeTable(table, tablePath(path, table));
    await writeFile(join(path, COVERED), covered.join("\n"));
    await writeFile(join(path, HISTORIES), linesOf([...histories]));
    const sizes = (await readdir(path)).map((file) => [file, statSync(join(path, file)).size]);
    const manifest: Manifest = {
      layout: LAYOUT,
      run: folder.run,
      stamp,
      sizes: Object.fromEntries(sizes),
      damaged: damaged.map((damage) => ({
        path: relative(folder.path, damage.path),
        message: damage.message,
        version: versionOf(damage.path),
      })),
    };
    await writeJson(join(path, MANIFEST), manifest);
    await removeOld(root, (name) => join(root, name) !== previous?.path);
  }

  pathOf(table: TableName): string {
    return tablePath(this.path, table);
  }

  /** The versions of the record files that it holds. */
  covered(): Set<string> {
    return new Set(readFileSync(join(this.path, COVERED), "utf8").split("\n").filter(Boolean));
  }

  /** By unit. With the records that came later, they give the statuses under any plan. */
  histories(): Map<string, History> {
    const bytes = readFileSync(join(this.path, HISTORIES));
    const entries: [string, History][] = [];
    for (let start = 0, end = 0; start < bytes.length; start = end + 1) {
      end = bytes.indexOf("\n", start);
      entries.push(...JSON.parse(bytes.toString("utf8", start, end)));
    }
    return new Map(entries);
  }
}

export function tablePath(snapshotPath: string, table: TableName): string {
  return `${snapshotPath}/${table}.parquet`;
}

function* linesOf(entries: unknown[]): Iterable<string> {
  for (let start = 0; start < entries.length; start += HISTORIES_IN_A_LINE) {
    yield `${JSON.stringify(entries.slice(start, start + HISTORIES_IN_A_LINE))}\n`;
  }
}

export function versionOf(path: string): string {
  const { size, ctimeMs } = statSync(path);
  return `${size} ${ctimeMs}`;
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

export function snapshotsPath(folder: RunFolder): string {
  return `${folder.path}/snapshots`;
}

/** A snapshot is derived, so one that cannot be read is simply not there. */
function orNothing<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
