import { existsSync, readdirSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { withdrawDatabase } from "../results/database-file.ts";
import { publishResults } from "../results/publish.ts";
import { CONTENT_FOLDER, RunFolder } from "../results/run-folder.ts";
import { lockRun } from "../results/run-lock.ts";
import { removeUnusedContent } from "../support/content-store.ts";
import { InputError } from "../support/errors.ts";

const ASIDE = ".removing-";

/**
 * Removes the runs and the content that only they used, or none if one is unknown or going on. A run leaves by one
 * rename, so it is whole or gone if this is killed, and the next removal finishes what was left.
 */
export async function removeRuns(resultsPath: string, names: readonly string[]): Promise<string[]> {
  const leftovers = () =>
    (existsSync(resultsPath) ? readdirSync(resultsPath) : []).filter((name) => name.startsWith(ASIDE));
  const removeLeftovers = async () => {
    for (const name of leftovers()) await rm(join(resultsPath, name), { recursive: true, force: true });
  };
  const isHalfRemoved = (run: string) =>
    leftovers().includes(`${ASIDE}${run}`) && !existsSync(new RunFolder(resultsPath, run).planPath);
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
  await removeLeftovers();
  for (const { path, run } of folders) await rename(path, join(resultsPath, `${ASIDE}${run}`));
  await removeLeftovers();
  removeUnusedContent(join(resultsPath, CONTENT_FOLDER));
  await publishResults(resultsPath);
  return runs;
}
