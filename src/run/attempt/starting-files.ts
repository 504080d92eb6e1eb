/** What agents find in their workspace is stored once for a task, and a sandbox then sends only what differs from it. */
import { existsSync, readFileSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { FileEntry } from "../../catalog/files/files.ts";
import { Redactor } from "../../gateway/record/redactor.ts";
import { itemsOf, type StoredList, storeList } from "../../grade/workspace/stored-list.ts";
import { contentOf, isListed, type Listed } from "../../grade/workspace/stored-workspace.ts";
import type { RunFolder } from "../../results/run-folder.ts";
import { type ContentBatch, ContentStore } from "../../support/content-store.ts";
import { digestOf } from "../../support/digest.ts";
import { DamageError } from "../../support/errors.ts";
import { remembered } from "../../support/remembered.ts";
import { needsBringingUp } from "../live/bring-up.ts";
import type { LiveUnit } from "../live/live-unit.ts";
import { receiveFolder, reportsOf } from "./receive-folder.ts";

/** Asks the sandbox for its workspace, of which the host has these. It gives nothing if that is over the limit. */
type Look = (known: readonly Listed[], batch: ContentBatch) => Promise<Listed[] | undefined>;

/** The start of the first unit of a task. It is in memory only while units use it, since a run can have many large ones. */
interface Base {
  stored: StoredList<Listed>;
  files: WeakRef<Listed[]>;
  /** No command had run in its sandbox. Another such sandbox then holds the same, and need not read it all to say so. */
  wasUnused: boolean;
}

const BASES = new WeakMap<RunFolder, Map<string, Promise<Base | undefined>>>();

/** The unit's workspace before its agent starts, with all its content committed. */
export async function startOf(live: LiveUnit, secrets: readonly string[], look: Look): ReturnType<Look> {
  const { task } = live.unit;
  const { folder } = live.services;
  const { content } = folder;
  // Otherwise only the sandbox knows what its image and its set-up have put there.
  const holdsOnlyTaskFiles = !task.environment.image && !needsBringingUp(task.environment) && !task.steps;
  if (holdsOnlyTaskFiles && task.files.length === 0) return [];
  const taskKey = digestOf([task.digest, live.sandbox.image.origin]);
  const bases = remembered(BASES, folder, () => new Map());
  const key = digestOf([taskKey, live.sandbox.image.id, secrets]);
  using batch = content.batch();

  while (bases.has(key)) {
    const base = await bases.get(key);
    if (!base) continue;
    const known = base.files.deref() ?? [...itemsOf(base.stored, isListed, content, content.path)];
    base.files = new WeakRef(known);
    const isSame = holdsOnlyTaskFiles || (base.wasUnused && live.sandbox.isUnused);
    const start = isSame ? known : await look(known, batch);
    await batch.commit();
    return start;
  }

  const { promise, resolve } = Promise.withResolvers<Base | undefined>();
  bases.set(key, promise);
  try {
    const redactor = new Redactor(secrets);
    // What another run stored may hold a value that is granted only now.
    const notePath = holdsOnlyTaskFiles || !redactor.isIdle ? undefined : join(folder.startCachePath, taskKey);
    const known = (notePath && fromEarlierRun(notePath, content, batch)) || (await given(task.files, batch, redactor));
    const start = holdsOnlyTaskFiles ? known : await look(known, batch);
    const stored = await storeList(start ?? [], ({ path }) => path, batch);
    // A start that is all in its short list costs nothing to send again.
    const isWorthNoting = notePath && start?.some((entry) => contentOf(entry).length > 0);
    const digest = isWorthNoting && (await batch.add(Buffer.from(JSON.stringify(stored))));
    await batch.commit();
    if (notePath && digest) {
      await mkdir(dirname(notePath), { recursive: true });
      await writeFile(notePath, digest);
    }
    resolve({ stored, files: new WeakRef(start ?? []), wasUnused: start !== undefined && live.sandbox.isUnused });
    return start;
  } catch (error) {
    // It may be this unit's own fault, so the next one tries.
    bases.delete(key);
    resolve(undefined);
    throw error;
  }
}

async function given(files: readonly FileEntry[], batch: ContentBatch, redactor: Redactor): Promise<Listed[]> {
  return (await receiveFolder(reportsOf(files), [], batch, redactor))?.files ?? [];
}

/** Takes over the start that the note names, unless any of it is gone. */
function fromEarlierRun(notePath: string, content: ContentStore, batch: ContentBatch): Listed[] | undefined {
  if (!content.sharedPath || !existsSync(notePath)) return undefined;
  const shared = new ContentStore(content.sharedPath);
  try {
    const stored = JSON.parse(`${shared.read(readFileSync(notePath, "utf8"))}`);
    const files = [...itemsOf<Listed>(stored, isListed, shared, notePath)];
    if (files.flatMap(contentOf).every(batch.addIfStored)) return files;
  } catch (error) {
    if (!(error instanceof DamageError)) throw error;
  }
  batch[Symbol.dispose]();
}
