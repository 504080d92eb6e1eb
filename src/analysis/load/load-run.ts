import { RunFolder } from "../../results/run-folder.ts";
import { Store } from "../../results/store.ts";
import type { Baseline } from "../compare/compare.ts";
import { GATE_COLUMNS } from "../compare/gate.ts";
import { runResultsOf } from "../dataset.ts";
import { GRADINGS } from "../graded-alike.ts";
import { readDataset } from "./load-dataset.ts";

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
    UNION ALL SELECT 'runner', 'matrix', matrix_version FROM latest
    UNION ALL SELECT 'runner', 'engine', engine FROM latest
    UNION ALL SELECT 'runner', 'platform', platform FROM latest
  ) WHERE version IS NOT NULL GROUP BY what, name ORDER BY what, name`;

/** One run with all that a comparison needs; the newest, if none is named. */
export async function loadRun(resultsPath: string, name?: string): Promise<Baseline> {
  const { run } = RunFolder.find(resultsPath, name);
  using store = await Store.open(resultsPath, [run]);
  const results = runResultsOf(await readDataset(store, GATE_COLUMNS), run);
  await store.use(["attempts"]);
  const rows = await store.select<{ what: string; name: string; version: string }>(VERSIONS);
  const versions = [...Map.groupBy(rows, ({ what }) => what)].map(([what, group]) => [
    what,
    Object.fromEntries(group.map(({ name, version }) => [name, version])),
  ]);
  return { ...results, versions: Object.fromEntries(versions) };
}
