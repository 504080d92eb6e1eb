import { Redactor } from "../../gateway/record/redactor.ts";
import { storeList } from "../../grade/workspace/stored-list.ts";
import type { FileChange, Listed } from "../../grade/workspace/stored-workspace.ts";
import { RECORD_FORMAT } from "../../results/records.ts";
import { writeJson } from "../../support/atomic-file.ts";
import type { ContentBatch } from "../../support/content-store.ts";
import type { LiveUnit } from "../live/live-unit.ts";
import { egressOptionsOf } from "./egress-options.ts";
import { linesOf, type Received, receiveFolder } from "./receive-folder.ts";
import { startOf } from "./starting-files.ts";
import { savedFolderOf } from "./workspace.ts";

const EMPTY: Received = { files: [], times: [] };

/** Makes evidence of one attempt's workspace. Only what differs from its start crosses the channel. */
export class Freezer implements Disposable {
  readonly #live: LiveUnit;
  readonly #secrets: readonly string[];
  readonly #redactor: Redactor;
  #start: Listed[] = [];
  readonly #batch: ContentBatch;
  /** Nothing if it is over the limit. */
  #frozen: Received | undefined = EMPTY;

  constructor(live: LiveUnit) {
    this.#live = live;
    this.#secrets = egressOptionsOf(live.unit, "agent", live.services).secrets ?? [];
    this.#redactor = new Redactor(this.#secrets);
    this.#batch = live.services.folder.content.batch();
  }

  /** Before the agent starts. */
  async noteStart(): Promise<void> {
    if (!savedFolderOf(this.#live.environment)) return;
    this.#start = await startOf(this.#live, this.#secrets, async (known, batch) => {
      return (await this.#read(known, batch))?.files ?? [];
    });
  }

  /** Takes the workspace as it is now, in place of what it took before. */
  async freeze(): Promise<void> {
    this.#batch[Symbol.dispose]();
    this.#frozen = await this.#read(this.#start, this.#batch);
  }

  /** A workspace that is over the limit is saved as empty, as is none. */
  async save(path: string): Promise<{ tooLarge: boolean }> {
    const [frozen, batch] = [this.#frozen, this.#batch];
    const { files, times } = frozen ?? EMPTY;
    const stored = {
      files: await storeList(files, ({ path }) => path, batch),
      times: await storeList(times, String, batch),
      changes: await storeList(frozen ? changesBetween(this.#start, files) : [], ({ path }) => path, batch),
    };
    await batch.commit();
    await writeJson(path, { format: RECORD_FORMAT, ...stored });
    return { tooLarge: !frozen };
  }

  [Symbol.dispose](): void {
    this.#batch[Symbol.dispose]();
  }

  async #read(known: readonly Listed[], batch: ContentBatch): Promise<Received | undefined> {
    const { sandbox, environment } = this.#live;
    const folder = savedFolderOf(environment);
    return folder ? receiveFolder(sandbox.report(folder, linesOf(known)), known, batch, this.#redactor) : EMPTY;
  }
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
