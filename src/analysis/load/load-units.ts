import type { PlanEntry, PlanRecord } from "../../results/records.ts";
import { RunFolder } from "../../results/run-folder.ts";
import { sqlString } from "../../results/sql-text.ts";
import { Store } from "../../results/store.ts";
import type { StoredUnit, UnitRow } from "../../results/stored-unit.ts";
import { type Filter, selectUnits, unitMatcher } from "../select.ts";
import { readDataset } from "./load-dataset.ts";

/** The units that `slice` would count under these filters, and whose ids start with `idPrefix`. Oldest run first. */
export async function loadUnits(resultsPath: string, where: readonly Filter[] = [], idPrefix = "") {
  using store = await Store.open(resultsPath);
  const dataset = await readDataset(store, []);
  const isSelected = unitMatcher(dataset, selectUnits(dataset, where));
  return (await readUnits(store, resultsPath, idPrefix)).filter(isSelected);
}

/** Those of every run, replaced ones too. */
export async function readUnits(store: Store, resultsPath: string, idPrefix = ""): Promise<StoredUnit[]> {
  await store.use(["runs", "units", "failures"]);
  const rows = await store.select<UnitRow>(`
    SELECT run, unit, model, harness, task, repeat, scripted, status, cause, message, score, passed, restarted, attempt, grade, attribution
    FROM units JOIN runs USING (run)
    LEFT JOIN (SELECT run, unit, struct_pack(label, step, detail, source, author) AS attribution FROM failures) USING (run, unit)
    WHERE starts_with(unit, ${sqlString(idPrefix)})
    ORDER BY created_at, run, model, harness, task, repeat`);

  return [...Map.groupBy(rows, ({ run }) => run)].flatMap(([run, units]) => {
    const folder = new RunFolder(resultsPath, run);
    const plan = folder.readPlan() as PlanRecord;
    const [model, harness, task] = [finder(plan.models), finder(plan.harnesses), finder(plan.tasks)];
    return units.map(
      (row): StoredUnit => ({
        ...row,
        folder,
        entries: { model: model(row.model), harness: harness(row.harness), task: task(row.task) },
      }),
    );
  });
}

function finder<Entry extends PlanEntry>(entries: Entry[]): (name: string) => Entry {
  const byName = new Map(entries.map((entry) => [entry.name, entry]));
  return (name) => byName.get(name) as Entry;
}
