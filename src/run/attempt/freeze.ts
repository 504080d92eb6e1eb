import { Redactor } from "../../gateway/record/redactor.ts";
import { storeList } from "../../grade/workspace/stored-list.ts";
import {
  type FileChange,
  type Listed,
  type StoredWorkspace,
  type TimeRun,
  UNKNOWN_CHANGES,
} from "../../grade/workspace/stored-workspace.ts";
import { RECORD_FORMAT } from "../../results/records.ts";
import { writeJson } from "../../support/atomic-file.ts";
import type { ContentBatch } from "../../support/content-store.ts";
import type { LiveUnit } from "../live/live-unit.ts";
import { egressOptionsOf } from "./egress-options.ts";
import { linesOf, maxBytesBeside, type Received, type Reported, receiveFolder } from "./receive-folder.ts";
import { startOf } from "./starting-files.ts";

const EMPTY: Received = { files: [], mtimes: [] };

/** Makes evidence of one attempt's workspace. Only what differs from its start crosses the channel. */
export class Freezer implements Disposable {
  readonly #live: LiveUnit;
  readonly #path: string | undefined;
  /** The root is never read: it holds the whole image. */
  readonly #folder: string | undefined;
  readonly #secrets: readonly string[];
  readonly #redactor: Redactor;
  readonly #batch: ContentBatch;
  /** Each is nothing if it is over the limit. */
  #start: Reported[] | undefined = [];
  #frozen: Received | undefined = EMPTY;

  /** With no path to save it at, it does nothing. */
  constructor(live: LiveUnit, path: string | undefined) {
    const { workspace } = live.environment;
    this.#live = live;
    this.#path = path;
    this.#folder = path && workspace !== "/" ? workspace : undefined;
    this.#secrets = egressOptionsOf(live.unit, "agent", live.services).secrets ?? [];
    this.#redactor = new Redactor(this.#secrets);
    this.#batch = live.services.folder.content.batch();
  }

  /** Before the agent starts. */
  async noteStart(): Promise<void> {
    if (!this.#folder) return;
    const look = async (known: readonly Listed[], batch: ContentBatch, digestsOnly?: boolean) =>
      (await this.#read(known, batch, digestsOnly))?.files;
    this.#start = this.#isPartial ? await look([], this.#batch, true) : await startOf(this.#live, this.#secrets, look);
  }

  /** Takes the workspace as it is now, in place of what it took before. */
  async freeze(): Promise<void> {
    this.#batch[Symbol.dispose]();
    // Changes are all that a partial one keeps, and none can be told without a start.
    this.#frozen = this.#isPartial && !this.#start ? undefined : await this.#read(this.#start ?? [], this.#batch);
  }

  /** A workspace that is over the limit is saved as empty. That counts only where graders read it. */
  async save(): Promise<{ tooLarge: boolean }> {
    if (!this.#path) return { tooLarge: false };
    const [start, frozen, batch, isPartial] = [this.#start, this.#frozen, this.#batch, this.#isPartial];
    const changes = this.#folder && start && frozen ? changesBetween(start, frozen.files) : UNKNOWN_CHANGES;
    const kept = !this.#folder || !frozen ? "nothing" : isPartial ? "changes" : undefined;
    const { files, mtimes } = frozen && kept === "changes" ? onlyChanged(frozen, changes) : (frozen ?? EMPTY);
    const stored: StoredWorkspace = {
      files: await storeList(files, ({ path }) => path, batch),
      times: await storeList(runsOf(mtimes.filter((_, index) => files[index]?.type === "file")), String, batch),
      changes: await storeList(changes, ({ path }) => path, batch),
      kept,
    };
    await batch.commit();
    await writeJson(this.#path, { format: RECORD_FORMAT, ...stored });
    return { tooLarge: !frozen && !isPartial };
  }

  [Symbol.dispose](): void {
    this.#batch[Symbol.dispose]();
  }

  get #isPartial(): boolean {
    return Boolean(this.#live.environment.discardsWorkspace);
  }

  async #read(known: readonly Reported[], batch: ContentBatch, digestsOnly?: boolean): Promise<Received | undefined> {
    if (!this.#folder) return EMPTY;
    const reports = this.#live.sandbox.report(this.#folder, linesOf(known), digestsOnly, maxBytesBeside(known));
    return receiveFolder(reports, known, batch, this.#redactor, digestsOnly);
  }
}

function onlyChanged({ files, mtimes }: Received, changes: readonly FileChange[]): Received {
  const changed = new Set(changes.map(({ path }) => path));
  const kept = files.map(({ path, isClaimed }) => !isClaimed && changed.has(path));
  return { files: files.filter((_, index) => kept[index]), mtimes: mtimes.filter((_, index) => kept[index]) };
}

function runsOf(mtimes: readonly number[]): TimeRun[] {
  const runs: TimeRun[] = [];
  for (const mtime of mtimes) {
    const last = runs.at(-1);
    if (last?.[0] === mtime) last[1]++;
    else runs.push([mtime, 1]);
  }
  return runs;
}

/** Of a file's mode, only whether it can be run counts, as in git. */
function changesBetween(start: readonly Listed[], end: readonly Listed[]): FileChange[] {
  const [before, after] = [filesAndLinks(start), filesAndLinks(end)];
  const markOf = (entry: Listed) =>
    entry.type === "file" ? `${entry.mode & 0o100} ${entry.size} ${entry.digest}` : JSON.stringify(entry);
  const changes: FileChange[] = [];
  for (const [path, entry] of after) {
    const original = before.get(path);
    if (original === entry || (original && markOf(original) === markOf(entry))) continue;
    const file = entry.type === "file" && { size: entry.size, digest: entry.digest };
    changes.push({ path, change: original ? "changed" : "added", ...file });
  }
  for (const path of before.keys()) if (!after.has(path)) changes.push({ path, change: "removed" });
  return changes;
}

function filesAndLinks(entries: readonly Listed[]): Map<string, Listed> {
  const byPath = new Map<string, Listed>();
  for (const entry of entries) {
    const resolved = entry.type === "hard link" ? byPath.get(entry.target) : entry;
    if (resolved && resolved.type !== "directory") byPath.set(entry.path, resolved);
  }
  return byPath;
}
