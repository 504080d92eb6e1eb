import { allUnits, at, byKind, type Dataset, datasetOf, entryOf, SHARED } from "../analysis/dataset.ts";
import { readDataset } from "../analysis/load/load-dataset.ts";
import { readUnits } from "../analysis/load/load-units.ts";
import { loadAggregates } from "../results/aggregates.ts";
import type { Aggregate } from "../results/records.ts";
import { RunFolder } from "../results/run-folder.ts";
import { Store } from "../results/store.ts";
import type { StoredUnit } from "../results/stored-unit.ts";

const COLUMNS = ["passed", "cost_usd", "tokens", "steps", "duration_ms", SHARED];

export interface Results {
  dataset: Dataset;
  /** In the dataset's order. */
  units: StoredUnit[];
  aggregates: Aggregate[];
}

/** From one view of the store, so that a run that is still going cannot make the two disagree. */
export async function loadResults(resultsPath: string): Promise<Results> {
  const aggregates = loadAggregates(resultsPath);
  const hasOnlyAggregates = aggregates.length > 0 && RunFolder.list(resultsPath).length === 0;
  if (hasOnlyAggregates) return { dataset: datasetOf([]), units: [], aggregates };
  using store = Store.open(resultsPath);
  const dataset = await readDataset(store, COLUMNS);
  const keyOf = (unit: Pick<StoredUnit, "run" | "model" | "harness" | "task" | "repeat">) =>
    JSON.stringify([unit.run, unit.model, unit.harness, unit.task, unit.repeat]);
  const stored = new Map((await readUnits(store, resultsPath)).map((unit) => [keyOf(unit), unit]));
  const units = allUnits(dataset).map((position) => {
    const names = byKind((kind) => entryOf(dataset, kind, position).name);
    const { run } = entryOf(dataset, "model", position);
    return stored.get(keyOf({ ...names, run, repeat: at(dataset.keys.repeat, position) })) as StoredUnit;
  });
  return { dataset, units, aggregates };
}
