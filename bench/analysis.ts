/** A slice as a whole process, beside a bare Node.js that opens DuckDB; and what publishing costs for each unit. */
import { readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { openDatabase } from "../src/results/database.ts";
import { publishResults } from "../src/results/publish.ts";
import type { RunFolder } from "../src/results/run-folder.ts";
import { Snapshot } from "../src/results/snapshot.ts";
import { parquetScan, sqlString } from "../src/results/sql-text.ts";
import { Project } from "../tests/support/project.ts";
import { numbered, planOf, writeAttempt, writeRun } from "../tests/support/synthetic-results.ts";
import { bareDuckDb } from "./support/bare.ts";
import { median, timed } from "./support/measure.ts";
import { taggedTasks } from "./support/tasks.ts";

const ROUNDS = 5;
const PAIRS = { models: numbered("model", 9), harnesses: numbered("harness", 3) };
const UNITS = 4050;
const COPIES = 247;

const outcome = ({ unit }: { unit: string }) => ({
  score: Number.parseInt(unit.slice(0, 2), 16) / 255,
  toolCalls: [{}, { failed: true }, {}],
});

/** Its records are saved one by one, as a run saves them, and nothing is published. */
async function projectWith(taskCount: number, project = new Project(), isDone = (_task: string) => true) {
  const results = join(project.path, "results");
  const spec = { ...PAIRS, tasks: taggedTasks(taskCount) };
  const folder = await writeRun(results, { ...spec, outcome: (key) => (isDone(key.task) ? outcome(key) : undefined) });
  const finish = async () => {
    for (const key of planOf(spec).units) if (!isDone(key.task)) await writeAttempt(folder, key, 1, outcome(key));
  };
  return { project, results, folder, finish };
}

/**
 * Writing three million files would take most of an hour, and a slice of a finished run opens none of them. So this
 * multiplies the tasks in the two tables of the run's snapshot that a slice does read.
 */
async function multiplyTasks(folder: RunFolder): Promise<void> {
  const snapshot = Snapshot.of(folder);
  if (!snapshot) throw new Error("the run has no snapshot");
  const manifestPath = join(snapshot.path, "manifest.json");
  const manifest = JSON.parse(readFileSync(manifestPath, "utf8"));
  using database = await openDatabase();
  for (const [table, also, order] of [
    ["tasks", "left(md5(task || copy), 16) AS digest", "task"],
    ["units", "left(md5(unit || copy), 16) AS unit, random() AS score", "model, harness, task"],
  ] as const) {
    const path = snapshot.pathOf(table);
    await database.run(`
      COPY (SELECT original.* REPLACE (task || '-' || copy AS task, ${also})
        FROM ${parquetScan([path])} original, range(${COPIES}) copies(copy) ORDER BY ${order})
      TO ${sqlString(`${path}.new`)} (FORMAT parquet)`);
    renameSync(`${path}.new`, path);
    manifest.sizes[`${table}.parquet`] = statSync(path).size;
  }
  writeFileSync(manifestPath, JSON.stringify(manifest));
}

async function measure(project: Project, units: number, by: string) {
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) {
    const bare = await timed(bareDuckDb);
    const slice = await timed(async () => {
      const { stdout } = await project.expect(0, "slice", "--by", by, "--format", "json");
      const scored = JSON.parse(stdout).reduce((sum: number, row: { scored: number }) => sum + row.scored, 0);
      if (scored !== units) throw new Error(`the slice saw ${scored} units, not ${units}`);
    });
    rounds.push({ bare, slice });
  }
  return {
    units,
    by,
    "bare ms": Math.round(median(rounds.map(({ bare }) => bare))),
    "slice ms": Math.round(median(rounds.map(({ slice }) => slice))),
    "slice ÷ bare": Number(median(rounds.map(({ bare, slice }) => slice / bare)).toFixed(2)),
  };
}

const [warmUp, small, medium, { project, results, folder }] = [
  await projectWith(1),
  await projectWith(1),
  await projectWith(40),
  await projectWith(150),
];
const table: Record<string, object> = {
  "smaller run in progress": await measure(medium.project, 27 * 40, "model,harness"),
  "run in progress": await measure(project, UNITS, "model,harness"),
};

const earlier = await projectWith(10);
renameSync(earlier.folder.path, join(earlier.results, "runs", "earlier"));
await publishResults(earlier.results);
const half = new Set(Object.keys(taggedTasks(75)));
const resumed = await projectWith(150, earlier.project, (task) => half.has(task));
await publishResults(resumed.results);
await resumed.finish();
table["resumed, beside a finished run"] = await measure(resumed.project, UNITS, "model,harness");

await publishResults(warmUp.results);
const smallMs = await timed(() => publishResults(small.results));
const largeMs = await timed(() => publishResults(results));
table.finished = await measure(project, UNITS, "model,harness");
table["finished, by tag"] = await measure(project, UNITS, "harness,scenario");
await multiplyTasks(folder);
table.million = await measure(project, UNITS * COPIES, "model,harness");
table["million, by tag"] = await measure(project, UNITS * COPIES, "harness,scenario");

console.log(`Synthetic results; medians of ${ROUNDS} rounds`);
console.table(table);
const perUnit = ((largeMs - smallMs) / (UNITS - 27)).toFixed(2);
console.log(`Publishing took ${Math.round(smallMs)} ms for 27 units, and ${perUnit} ms for each further unit.`);
