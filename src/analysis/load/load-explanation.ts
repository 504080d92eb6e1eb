import { Store } from "../../results/store.ts";
import { EXPLAIN_COLUMNS, type Explanation, explain, type ToolUse } from "../explain/explain.ts";
import { type Filter, selectUnits } from "../select.ts";
import { readDataset } from "./load-dataset.ts";
import { inNamedRuns } from "./named-runs.ts";

export function loadExplanation(resultsPath: string, where: readonly Filter[] = []): Promise<Explanation> {
  return inNamedRuns(resultsPath, where, async (runs) => {
    using store = Store.open(resultsPath, runs);
    return await readExplanation(store, where);
  });
}

async function readExplanation(store: Store, where: readonly Filter[]): Promise<Explanation> {
  const dataset = await readDataset(store, EXPLAIN_COLUMNS);
  const units = selectUnits(dataset, where);
  await store.use(["units", "tool_calls"]);
  const toolUse = await store.select<ToolUse>(`
    SELECT run, model, harness, task, repeat, tool, count(*) AS calls,
      count(tool_errors) AS revealed, count(*) FILTER (failed) AS failed
    FROM tool_calls JOIN (SELECT run, unit, tool_errors FROM units WHERE status = 'scored') USING (run, unit)
    WHERE thread = 0
    GROUP BY ALL ORDER BY harness, tool`);
  return explain(dataset, units, toolUse);
}
