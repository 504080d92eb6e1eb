import { join } from "node:path";
import { sliceAggregates } from "../analysis/aggregates.ts";
import { columnsFor, loadDataset } from "../analysis/load/load-dataset.ts";
import { inNamedRuns } from "../analysis/load/named-runs.ts";
import { type SliceQuery, slice } from "../analysis/slice.ts";
import { aggregatePaths, loadAggregates } from "../results/aggregates.ts";
import { RESULTS_FOLDER, RunFolder } from "../results/run-folder.ts";
import { InputError } from "../support/errors.ts";

export async function sliceUnits(project: string, query: SliceQuery) {
  const [resultsPath, columns] = [join(project, RESULTS_FOLDER), await columnsFor(query.measures ?? [])];
  return inNamedRuns(resultsPath, query.where, async (runs) => {
    const dataset = await loadDataset(resultsPath, columns, runs);
    return { dataset, result: slice(dataset, query) };
  });
}

/** Slices the units, or the imported aggregates if those are asked for or are all that there is. */
export async function sliceResults(project: string, query: SliceQuery, wantsAggregates = false) {
  const resultsPath = join(project, RESULTS_FOLDER);
  const hasAggregates = aggregatePaths(resultsPath).length > 0;
  if (wantsAggregates && !hasAggregates)
    throw new InputError('--aggregates: there are none. Add some with "matrix import".');
  if (wantsAggregates || (hasAggregates && RunFolder.list(resultsPath).length === 0))
    return { of: "aggregates", result: sliceAggregates(loadAggregates(resultsPath), query) } as const;
  return { of: "units", ...(await sliceUnits(project, query)), hasAggregates } as const;
}
