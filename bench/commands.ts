/** Each command and library call that reads results, as a whole process at three sizes, beside a bare DuckDB. */
import { join } from "node:path";
import { publishResults } from "../src/results/publish.ts";
import { assetPath } from "../src/support/paths.ts";
import { Project } from "../tests/support/project.ts";
import { numbered, writeRun } from "../tests/support/synthetic-results.ts";
import { bareDuckDb, runModule } from "./support/bare.ts";
import { median, timed } from "./support/measure.ts";
import { taggedTasks } from "./support/tasks.ts";

const ROUNDS = 3;
const TASK_COUNTS = [15, 150, 1500];
const PAIRS = { models: numbered("model", 9), harnesses: numbered("harness", 3) };
const QUERY = "SELECT model, avg(score) FROM units GROUP BY model";

async function workOn(taskCount: number): Promise<Record<string, () => Promise<unknown>>> {
  const project = new Project();
  const results = join(project.path, "results");
  await writeRun(results, {
    ...PAIRS,
    tasks: taggedTasks(taskCount),
    outcome: ({ unit }) => ({ score: Number.parseInt(unit.slice(0, 2), 16) / 255, toolCalls: [{}, { failed: true }] }),
  });
  await publishResults(results);
  const [{ unit }] = await project.sql("SELECT unit FROM units LIMIT 1");
  const command =
    (...args: string[]) =>
    () =>
      project.expect(0, ...args);
  const library = (call: string) => () =>
    runModule(`await (await import(${JSON.stringify(assetPath("dist", "index.js"))})).${call}`, project.path);
  return {
    sql: command("sql", QUERY),
    "sql()": library(`sql("${QUERY}")`),
    slice: command("slice"),
    "slice()": library("slice()"),
    explain: command("explain"),
    show: command("show", `${unit}`),
    subset: command("subset", "--size", "10"),
    baseline: command("baseline", "main"),
    compare: command("compare", "main"),
    "export pawbench": command("export", "pawbench", "--out", "exported"),
  };
}

const table: Record<string, Record<string, number>> = {};
for (const taskCount of TASK_COUNTS) {
  for (const [name, work] of Object.entries(await workOn(taskCount))) {
    const ratios = [];
    for (let round = 0; round < ROUNDS; round++) ratios.push((await timed(work)) / (await timed(bareDuckDb)));
    table[name] = { ...table[name], [`${27 * taskCount} units`]: Number(median(ratios).toFixed(1)) };
  }
}
console.log(`Synthetic results, ÷ a bare Node.js that opens DuckDB; medians of ${ROUNDS} rounds`);
console.table(table);
