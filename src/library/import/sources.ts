import { existsSync, readdirSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { readSubmission } from "../../benchmarks/pawbench/submissions.ts";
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

/** What is at a path: a project, a results folder, one run's folder, or PawBench's submissions. */
export function findSources(typed: string): Sources {
  if (!existsSync(typed)) throw new InputError(`${typed}: there is no such file or folder. Check the path.`);
  // The user named this one, so it alone may be a link.
  const path = realpathSync(typed);
  if (isPlain(path, "file")) return submissionsAt([path]);
  if (isPlain(join(path, "plan.json"), "file")) {
    return { runs: [new RunFolder(dirname(dirname(path)), basename(path), path)], aggregates: [] };
  }
  const found = sourcesIn(path);
  if (found.runs.length + found.aggregates.length > 0) return found;
  throw new InputError(`${typed}: holds no results. Give a results folder of matrix, or PawBench's submission files.`);
}

function sourcesIn(folder: string): Sources {
  const has = (...names: string[]) => isPlain(join(folder, ...names), "folder");
  if (has("runs") || has(AGGREGATES_FOLDER)) return resultsAt(folder);
  // A checkout of PawBench may have a results folder too, which its own runner wrote.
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

function submissionsIn(folder: string): Sources {
  // macOS leaves a hidden twin beside each file that it copies.
  const names = readdirSync(folder).filter((name) => /^[^.].*\.json$/i.test(name));
  return submissionsAt(names.sort().map((name) => join(folder, name)));
}

function submissionsAt(paths: string[]): Sources {
  return { runs: [], aggregates: paths.map((path) => ({ path, aggregate: readSubmission(path) })) };
}
