import { allUnits, at, type Dataset, entryOf, KINDS } from "../analysis/dataset.ts";
import { readDataset } from "../analysis/load/load-dataset.ts";
import type { PlanRecord } from "../results/records.ts";
import { RunFolder } from "../results/run-folder.ts";
import { Store } from "../results/store.ts";
import type { Cause } from "./data.ts";
import type { UnitSource } from "./unit-detail.ts";

const COLUMNS = ["passed", "cost_usd", "tokens", "steps", "duration_ms"];

export interface Results {
  dataset: Dataset;
  plans: PlanRecord[];
  /** In the dataset's order. */
  units: (UnitSource & { cause: Cause | null })[];
}

interface Row extends Pick<UnitSource, "unit" | "attempt" | "grade" | "scripted"> {
  key: unknown[];
  cause: string | null;
  isError: boolean;
}

const UNITS = `
  SELECT json_array(run, ${KINDS}, repeat) AS key, unit, attempt, grade, scripted, status = 'error' AS "isError",
    CASE WHEN status = 'error' THEN cause WHEN safety_violation THEN 'safety_violation'
      WHEN NOT passed THEN coalesce(cause, 'failed_checks') END AS cause
  FROM units`;

/** From one view of the store, so that a run that is still going cannot make the parts disagree. */
export async function loadResults(resultsPath: string): Promise<Results> {
  using store = await Store.open(resultsPath);
  const dataset = await readDataset(store, COLUMNS);
  const rows = new Map((await store.select<Row>(UNITS)).map((row) => [JSON.stringify(row.key), row]));
  const folders = dataset.runs.map((run) => new RunFolder(resultsPath, run));
  const plans = folders.flatMap((folder) => folder.readPlan() ?? []);
  const oracles = new Set(
    plans.flatMap(({ run, harnesses }) => harnesses.flatMap((one) => (one.readsSolution ? `${run}\n${one.name}` : []))),
  );
  const units = allUnits(dataset).map((position) => {
    const { run, name: harness } = entryOf(dataset, "harness", position);
    const names = KINDS.map((kind) => entryOf(dataset, kind, position).name);
    const row = rows.get(JSON.stringify([run, ...names, at(dataset.keys.repeat, position)]));
    if (!row) throw new Error(`The store has no row for ${names.join(" × ")} in ${run}.`);
    return {
      ...row,
      folder: at(folders, dataset.runs.indexOf(run)),
      readsSolution: oracles.has(`${run}\n${harness}`),
      cause: row.cause === null ? null : { name: row.cause, isError: row.isError },
    };
  });
  return { dataset, plans, units };
}
