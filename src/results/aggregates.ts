import { existsSync, readdirSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { writeJson } from "../support/atomic-file.ts";
import { digestOf } from "../support/digest.ts";
import { readStored, unlessDamaged } from "./damage.ts";
import type { Aggregate } from "./records.ts";
import { AGGREGATES_FOLDER } from "./run-folder.ts";

export function aggregatePaths(resultsPath: string): string[] {
  const folder = join(resultsPath, AGGREGATES_FOLDER);
  const names = existsSync(folder) ? readdirSync(folder).sort() : [];
  return names.filter((name) => /^[^.].*\.json$/.test(name)).map((name) => join(folder, name));
}

/** Every imported aggregate. None is ever part of `units` or of a dataset. */
export function loadAggregates(resultsPath: string): Aggregate[] {
  const read = (path: string) => readStored<Aggregate>(path, ({ byTag }) => byTag, "Import it again, or delete it.");
  return aggregatePaths(resultsPath).flatMap((path) => unlessDamaged(() => read(path)) ?? []);
}

export function aggregatePath(resultsPath: string, { run, model, harness }: Aggregate): string {
  return join(resultsPath, AGGREGATES_FOLDER, `${digestOf([run, model, harness])}.json`);
}

export async function saveAggregate(resultsPath: string, aggregate: Aggregate): Promise<void> {
  await mkdir(join(resultsPath, AGGREGATES_FOLDER), { recursive: true });
  await writeJson(aggregatePath(resultsPath, aggregate), aggregate);
}
