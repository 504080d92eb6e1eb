import { existsSync, mkdirSync, readdirSync, renameSync } from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { withdrawDatabase } from "../results/database-file.ts";
import { publishResults } from "../results/publish.ts";
import { CONTENT_FOLDER, RunFolder } from "../results/run-folder.ts";
import { lockRun } from "../results/run-lock.ts";
import { removeUnusedContent } from "../support/content-store.ts";
import { InputError } from "../support/errors.ts";

/** A folder that holds the run while it is deleted, and stays until all else is done. */
const MARKER = ".removing-";

/**
 * Removes the runs and the content that only they used, or none if one is unknown or going on. A run leaves by one
 * rename, so it is whole or gone if this is killed, and the next removal finishes what was left.
 */
export async function removeRuns(resultsPath: string, names: readonly string[]): Promise<string[]> {
  const markers = () =>
    (existsSync(resultsPath) ? readdirSync(resultsPath) : []).filter((name) => name.startsWith(MARKER));
  const asideIn = (marker: string) => join(resultsPath, marker, "run");
  const remove = (path: string) => rm(path, { recursive: true, force: true });
  const isHalfRemoved = (run: string) =>
    markers().includes(`${MARKER}${run}`) && !existsSync(new RunFolder(resultsPath, run).planPath);
  const runs = [...new Set(names)];
  const folders = runs.filter((run) => !isHalfRemoved(run)).map((run) => RunFolder.find(resultsPath, run));

  using locks = new DisposableStack();
  for (const folder of folders) {
    const refuse = (error: unknown) => {
      if (!(error instanceof InputError)) throw error;
      throw new InputError(`The run "${folder.run}" is going on, so nothing was removed. Stop it, or wait for it.`);
    };
    locks.use(await lockRun(folder).catch(refuse));
  }

  await withdrawDatabase(resultsPath);
  for (const { path, run } of folders) {
    const aside = asideIn(`${MARKER}${run}`);
    await remove(aside);
    mkdirSync(dirname(aside), { recursive: true });
    renameSync(path, aside);
  }
  const begun = markers();
  for (const marker of begun) await remove(asideIn(marker));
  removeUnusedContent(join(resultsPath, CONTENT_FOLDER));
  await publishResults(resultsPath);
  for (const marker of begun) await remove(join(resultsPath, marker));
  return runs;
}
