import type { PlanEntry, PlanRecord } from "../../results/records.ts";
import { RunFolder } from "../../results/run-folder.ts";
import { sqlString } from "../../results/sql-text.ts";
import { Store } from "../../results/store.ts";
import type { StoredUnit, UnitRow } from "../../results/stored-unit.ts";
import { type Baseline, GRADINGS } from "../compare/compare.ts";
import { runResultsOf, SHARED } from "../dataset.ts";
import { type Filter, selectUnits, unitMatcher } from "../select.ts";
import { MEASURE_NAMES } from "./known-measures.ts";
import { columnsFor, readDataset } from "./load-dataset.ts";
import { inNamedRuns } from "./named-runs.ts";

/** The units that `slice` would count under these filters, and whose ids start with `idPrefix`. Oldest run first. */
export function loadUnits(resultsPath: string, where: readonly Filter[] = [], idPrefix = "") {
  return inNamedRuns(resultsPath, where, async (runs) => {
    using store = Store.open(resultsPath, runs);
    const dataset = await readDataset(store, []);
    return await readUnits(store, resultsPath, idPrefix, unitMatcher(dataset, selectUnits(dataset, where)));
  });
}

/** Those of every run, replaced ones too. Only the plans of those that are wanted are read. */
export async function readUnits(
  store: Store,
  resultsPath: string,
  idPrefix = "",
  isWanted: (row: UnitRow) => boolean = () => true,
): Promise<StoredUnit[]> {
  await store.use(["runs", "units", "failures"]);
  const rows = await store.select<UnitRow>(`
    SELECT run, unit, model, harness, task, repeat, scripted, status, cause, message, score, passed, restarted, attempt, grade,
      shared_from AS sharedFrom, attribution
    FROM units JOIN runs USING (run)
    LEFT JOIN (SELECT run, unit, struct_pack(label, step, detail, source, author) AS attribution FROM failures) USING (run, unit)
    WHERE starts_with(unit, ${sqlString(idPrefix)})
    ORDER BY created_at, run, model, harness, task, repeat`);

  return [...Map.groupBy(rows.filter(isWanted), ({ run }) => run)].flatMap(([run, units]) => {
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

/** A model's settings are left out, as a baseline gets committed and an address can hold a password. */
const VERSIONS = `
  WITH latest AS (FROM attempts SEMI JOIN (FROM units WHERE status = 'scored') USING (run, unit, attempt))
  SELECT what, name, string_agg(DISTINCT version, ', ' ORDER BY version) AS version FROM (
    SELECT 'model' AS what, model AS name, concat_ws(' ', settings ->> 'model', digest) AS version FROM models
    UNION ALL SELECT 'harness', harness, digest FROM harnesses
    UNION ALL SELECT 'package', harness || ': ' || key, value ->> '$' FROM harnesses, json_each(versions)
    UNION ALL SELECT 'task', task, digest FROM tasks
    UNION ALL SELECT '${GRADINGS}', task, grading_digest FROM tasks
    UNION ALL SELECT 'image', harness || ' on ' || task, left(replace(image_id, 'sha256:', ''), 12) FROM latest
    UNION ALL SELECT 'image', harness, left(replace(prefix_id, 'sha256:', ''), 12) FROM latest
    UNION ALL SELECT 'runner', 'matrix', matrix_version FROM latest
    UNION ALL SELECT 'runner', 'engine', engine FROM latest
    UNION ALL SELECT 'runner', 'platform', platform FROM latest
  ) WHERE version IS NOT NULL GROUP BY what, name ORDER BY what, name`;

/** One run with all that a comparison needs; the newest, if none is named. */
export async function loadRun(resultsPath: string, name?: string): Promise<Baseline> {
  const { run } = RunFolder.find(resultsPath, name);
  using store = Store.open(resultsPath, [run]);
  const columns = [...(await columnsFor(MEASURE_NAMES)), "safety_violation", SHARED];
  const results = runResultsOf(await readDataset(store, columns), run);
  await store.use(["models", "harnesses", "tasks", "units", "attempts"]);
  const rows = await store.select<{ what: string; name: string; version: string }>(VERSIONS);
  const versions = [...Map.groupBy(rows, ({ what }) => what)].map(([what, group]) => [
    what,
    Object.fromEntries(group.map(({ name, version }) => [name, version])),
  ]);
  return { ...results, versions: Object.fromEntries(versions) };
}
