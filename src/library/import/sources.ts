import { existsSync, readdirSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { BENCHMARKS } from "../../benchmarks/index.ts";
import { aggregatePaths } from "../../results/aggregates.ts";
import { isPlain, readForeign } from "../../results/foreign-file.ts";
import type { Aggregate } from "../../results/records.ts";
import { AGGREGATES_FOLDER, RESULTS_FOLDER, RunFolder } from "../../results/run-folder.ts";
import { InputError } from "../../support/errors.ts";
import { aggregateSchema } from "./schemas.ts";

export interface Sources {
  runs: RunFolder[];
  aggregates: { path: string; aggregate: Aggregate }[];
}

/** What is at a path: a project, a results folder, one run's folder, or a leaderboard's submissions. */
export async function findSources(typed: string): Promise<Sources> {
  if (!existsSync(typed)) throw new InputError(`${typed}: there is no such file or folder. Check the path.`);
  // The user named this one, so it alone may be a link.
  const path = realpathSync(typed);
  if (isPlain(path, "file")) return submissionsAt([path]);
  if (isPlain(join(path, "plan.json"), "file")) {
    return { runs: [new RunFolder(dirname(dirname(path)), basename(path), path)], aggregates: [] };
  }
  const found = await sourcesIn(path);
  if (found.runs.length + found.aggregates.length > 0) return found;
  throw new InputError(
    `${typed}: holds no results. Give a results folder of matrix, or a leaderboard's submission files.`,
  );
}

async function sourcesIn(folder: string): Promise<Sources> {
  const has = (...names: string[]) => isPlain(join(folder, ...names), "folder");
  if (has("runs") || has(AGGREGATES_FOLDER)) return resultsAt(folder);
  // A checkout of a benchmark may have a results folder too, which its own runner wrote.
  const isProject = has(RESULTS_FOLDER) && (has(RESULTS_FOLDER, "runs") || !has("submissions"));
  if (isProject) return sourcesIn(join(folder, RESULTS_FOLDER));
  return submissionsIn(has("submissions") ? join(folder, "submissions") : folder);
}

function resultsAt(path: string): Sources {
  const paths = isPlain(join(path, AGGREGATES_FOLDER), "folder") ? aggregatePaths(path) : [];
  return {
    runs: RunFolder.list(path).filter((folder) => isPlain(folder.path, "folder")),
    aggregates: paths.map((path) => ({
      path,
      aggregate: readForeign(path, aggregateSchema, "an aggregate") as Aggregate,
    })),
  };
}

function submissionsIn(folder: string): Promise<Sources> {
  // macOS leaves a hidden twin beside each file that it copies.
  const names = readdirSync(folder).filter((name) => /^[^.].*\.json$/i.test(name));
  return submissionsAt(names.sort().map((name) => join(folder, name)));
}

/** Each file goes to the first benchmark that can read it. */
async function submissionsAt(paths: string[]): Promise<Sources> {
  const readers = await Promise.all(BENCHMARKS.flatMap(({ submissions }) => submissions?.() ?? []));
  const aggregates: Sources["aggregates"] = [];
  for (const path of paths) {
    const reading = Promise.any(readers.map(({ default: read }) => Promise.try(read, path)));
    aggregates.push({
      path,
      aggregate: await reading.catch(({ errors }: AggregateError) => Promise.reject(errors[0])),
    });
  }
  return { runs: [], aggregates };
}
