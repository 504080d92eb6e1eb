import { existsSync, readdirSync } from "node:fs";
import { mkdir, mkdtempDisposable, rename } from "node:fs/promises";
import { dirname, join } from "node:path";
import { aggregatePath, loadAggregates, saveAggregate } from "../../results/aggregates.ts";
import { publishResults } from "../../results/publish.ts";
import type { Aggregate } from "../../results/records.ts";
import { RunFolder, requireRunName } from "../../results/run-folder.ts";
import { lockRun } from "../../results/run-lock.ts";
import { removeOld } from "../../results/snapshot.ts";
import { digestOf } from "../../support/digest.ts";
import { InputError } from "../../support/errors.ts";
import { findSources, type Sources } from "./sources.ts";
import { recordFilesOf, requireLoadable, stageRun } from "./stage-run.ts";

const STAGING_PREFIX = ".import-";

export interface Imported {
  runs: { run: string; newRecords: number; outcome: "added" | "merged" | "unchanged" }[];
  aggregates: { found: number; added: number };
}

/** Adds runs and aggregates to a results folder. Everything is checked and copied aside before anything counts. */
export async function importResults(resultsPath: string, paths: readonly string[], name?: string): Promise<Imported> {
  if (name !== undefined) requireRunName("--as", name);
  const sources = await Promise.all(paths.map(findSources));
  if (name !== undefined) for (const [index, found] of sources.entries()) requireOneRun(paths[index], found);
  const found = sources.flatMap(({ aggregates }) => aggregates);
  const aggregates = newAggregates(resultsPath, found, name);

  await mkdir(resultsPath, { recursive: true });
  await removeOld(resultsPath, (entry) => entry.startsWith(STAGING_PREFIX));
  await using staging = await mkdtempDisposable(join(resultsPath, STAGING_PREFIX));
  using locks = new DisposableStack();
  const changes = [];
  const partsByRun = Map.groupBy(
    sources.flatMap(({ runs }) => runs),
    ({ run }) => name ?? run,
  );
  for (const [run, parts] of partsByRun) {
    requireRunName(`${parts[0]?.path}: needs --as, for the name`, run);
    const [target, staged] = [new RunFolder(resultsPath, run), new RunFolder(staging.path, run)];
    locks.use(await lockRun(target));
    let newRecords = 0;
    for (const part of parts) newRecords += await stageRun(part, target, staged);
    // Once for all parts, or each shard would load those before it again.
    if (existsSync(staged.planPath)) await requireLoadable(parts, staged);
    changes.push({ target, staged, newRecords });
  }

  const runs: Imported["runs"] = [];
  for (const { target, staged, newRecords } of changes) {
    runs.push({ run: target.run, newRecords, outcome: await moveIn(staged, target) });
  }
  for (const aggregate of aggregates) await saveAggregate(resultsPath, aggregate);
  await publishResults(resultsPath);
  return { runs, aggregates: { found: found.length, added: aggregates.length } };
}

function requireOneRun(path: string | undefined, { runs, aggregates }: Sources): void {
  const names = new Set([...runs, ...aggregates.map(({ aggregate }) => aggregate)].map(({ run }) => run));
  if (names.size > 1) {
    throw new InputError(`--as: ${path} holds ${names.size} runs. Give the folder or the files of just one.`);
  }
}

function newAggregates(resultsPath: string, found: Sources["aggregates"], name: string | undefined): Aggregate[] {
  const known = new Map(loadAggregates(resultsPath).map((one) => [aggregatePath(resultsPath, one), one]));
  return found.flatMap(({ path, aggregate: read }) => {
    const aggregate = { ...read, run: name ?? read.run };
    const place = aggregatePath(resultsPath, aggregate);
    const twin = known.get(place);
    // The same scores may have been stored in an earlier format.
    if (twin && digestOf({ ...twin, format: aggregate.format }) !== digestOf(aggregate)) {
      throw new InputError(
        `${path}: the run "${twin.run}" already has other scores for ${twin.model} × ${twin.harness}. Import it under another name with --as NAME.`,
      );
    }
    known.set(place, aggregate);
    return twin ? [] : aggregate;
  });
}

/** A new run arrives by one rename. A merge moves files in the order a run writes them, so it is sound if cut short. */
async function moveIn(staged: RunFolder, target: RunFolder): Promise<Imported["runs"][number]["outcome"]> {
  const plan = staged.readPlan();
  if (!plan) return "unchanged";
  if (!existsSync(target.path)) {
    await mkdir(dirname(target.path), { recursive: true });
    await rename(staged.path, target.path);
    return "added";
  }
  await target.savePlan(plan);
  for (const part of [({ content }: RunFolder) => content.path, ({ evidencePath }: RunFolder) => evidencePath]) {
    if (!existsSync(part(staged))) continue;
    await mkdir(part(target), { recursive: true });
    for (const file of readdirSync(part(staged))) await rename(join(part(staged), file), join(part(target), file));
  }
  for (const file of recordFilesOf(staged))
    await rename(join(staged.recordsPath, file), join(target.recordsPath, file));
  return "merged";
}
