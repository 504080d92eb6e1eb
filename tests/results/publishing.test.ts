import assert from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import {
  appendFileSync,
  cpSync,
  existsSync,
  globSync,
  linkSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { DuckDBInstance } from "@duckdb/node-api";
import { allUnits, type Dataset, runResultsOf, SHARED } from "../../src/analysis/dataset.ts";
import { loadDataset, readDataset } from "../../src/analysis/load/load-dataset.ts";
import { importResults } from "../../src/library/import/import.ts";
import { removeRuns } from "../../src/library/remove.ts";
import { sliceUnits } from "../../src/library/slices.ts";
import { SPARE_FROM_BYTES, withdrawDatabase } from "../../src/results/database-file.ts";
import { publishResults } from "../../src/results/publish.ts";
import { runReadOnly } from "../../src/results/read-only-query.ts";
import { Store } from "../../src/results/store.ts";
import { Project } from "../support/project.ts";
import { assertAsIfNew, openNotebook } from "../support/published.ts";
import { numbered, type Outcome, planOf, writeAttempt, writeGrade, writeRun } from "../support/synthetic-results.ts";

const project = new Project();
const newResults = () => join(project.path, randomUUID(), "results");
const fileIn = (results: string) => join(results, "matrix.duckdb");
const rowsOf = async (results: string, sql: string) => (await runReadOnly(results, sql)).rows;

async function inFile(path: string, sql: string) {
  const instance = await DuckDBInstance.create(path);
  const connection = await instance.connect();
  const rows = (await connection.runAndReadAll(sql)).getRowsJS();
  connection.closeSync();
  instance.closeSync();
  return rows;
}

const scoresIn = async (path: string) =>
  (await inFile(path, "SELECT run, sum(score) FROM units GROUP BY 1 ORDER BY 1")).map((row) => row.join(" "));

async function publishRun(results: string, run: string, outcome: Outcome = { score: 1 }) {
  const folder = await writeRun(results, { run, tasks: ["t"], outcome: () => outcome });
  await publishResults(results);
  return folder;
}

const answering = (bytes: number) => ({
  score: 1,
  toolCalls: [{ arguments: { text: randomBytes(bytes).toString("base64") } }],
});

test("publishing reads no run that it published before, and follows a regrade, a removal and a user's edit", async () => {
  const results = newResults();
  await publishRun(results, "old", answering(200_000));
  const [table = ""] = globSync(join(results, "runs/old/snapshots/*/units.parquet"));
  const bytes = readFileSync(table);
  writeFileSync(table, Buffer.alloc(bytes.length));
  const folder = await publishRun(results, "new", { score: 1, answer: "a secret answer" });
  const { ino } = statSync(fileIn(results));
  await publishResults(results);
  assert.equal(statSync(fileIn(results)).ino, ino);

  await withdrawDatabase(results);
  await writeGrade(folder, planOf({ tasks: ["t"] }).units[0], 1, 2, { score: 0.5 });
  await publishResults(results);
  assert.deepEqual(await scoresIn(fileIn(results)), ["new 0.5", "old 1"]);

  writeFileSync(table, bytes);
  await inFile(fileIn(results), "DELETE FROM units");
  await publishResults(results);
  assert.deepEqual(await scoresIn(fileIn(results)), ["new 0.5", "old 1"]);

  const holdingSecret = () =>
    globSync(join(results, "{matrix.duckdb,cache/database/*}")).filter((path) =>
      readFileSync(path).includes("a secret answer"),
    );
  assert.equal(holdingSecret().length, 1);
  rmSync(folder.path, { recursive: true });
  await publishResults(results);
  assert.deepEqual([await scoresIn(fileIn(results)), holdingSecret()], [["old 1"], []]);
});

test("whatever happens to the runs, the file has the rows of one that is made from nothing", async () => {
  const [results, elsewhere] = [newResults(), newResults()];
  // So much that the file is updated, rather than made again for all that was deleted from it.
  await publishRun(results, "old", answering(400_000));
  const spec = { run: "r", models: ["a", "b"], tasks: ["t", "u"] };
  const plan = planOf(spec);
  const [source, copy, retried] = plan.units;
  const failing = { score: 0, toolCalls: [{ failed: true }] };
  const outcomes = new Map<string, Outcome>([
    [source.unit, { ...failing, anyModel: true }],
    [retried.unit, { fault: "provider", toolCalls: [{}, {}] }],
  ]);
  const folder = await writeRun(results, { ...spec, outcome: ({ unit }) => outcomes.get(unit) });
  await publishResults(results);
  const other = await publishRun(elsewhere, "other", failing);

  const changes: Record<string, () => unknown> = {
    async "a resume"() {
      await writeAttempt(folder, retried, 2, failing);
      await folder.savePlan(planOf({ ...spec, models: ["a", "b", "c"] }));
    },
    "a unit that showed another's result and has its own": () => writeAttempt(folder, copy, 1, { score: 1 }),
    "a regrade that was cut off": () =>
      folder.savePlan({ ...plan, tasks: plan.tasks.with(0, { ...plan.tasks[0], gradingDigest: "new" }) }),
    "an import": () => importResults(results, [other.path]),
    "a folder replaced by hand"() {
      rmSync(folder.path, { recursive: true });
      cpSync(other.path, folder.path, { recursive: true, preserveTimestamps: true });
    },
    async "a notebook that crashed with unsaved edits"() {
      await (await openNotebook(fileIn(results), "READ_WRITE", "DELETE FROM units")).crash();
      await writeRun(results, { run: "later", tasks: ["t"], outcome: () => failing });
    },
    "a removal": () => removeRuns(results, ["other"]),
  };
  for (const [name, change] of Object.entries(changes)) {
    await change();
    await publishResults(results);
    await assertAsIfNew(results, `After ${name}.`);
  }
  assert.deepEqual(await scoresIn(fileIn(results)), ["later 0", "old 1", "r 0"]);
});

test("a large file takes turns with its spare, which is left alone while a notebook or a backup has it", async () => {
  const results = newResults();
  const file = fileIn(results);
  await publishRun(results, "a", answering(SPARE_FROM_BYTES));
  const first = statSync(file).ino;
  await publishRun(results, "b");
  assert.equal(statSync(join(results, "cache/database/spare")).ino, first);
  await publishRun(results, "c");
  assert.equal(statSync(file).ino, first);

  const notebook = await openNotebook(file, "READ_ONLY", "SELECT 1", "SELECT run FROM units");
  await publishRun(results, "d");
  const backup = join(results, "../backup.duckdb");
  linkSync(file, backup);
  for (const run of ["e", "f"]) await publishRun(results, run);
  assert.equal(await notebook.close(), "a,b,c");
  assert.notEqual(statSync(file).ino, first);
  assert.deepEqual(await scoresIn(backup), ["a 1", "b 1", "c 1", "d 1"]);
  assert.deepEqual(await scoresIn(file), ["a 1", "b 1", "c 1", "d 1", "e 1", "f 1"]);
});

test("a slice is the same from the records, the journal, a snapshot's summaries and its tables", async () => {
  const results = newResults();
  const outcomes: (Outcome | undefined)[] = [
    { score: 0.25, measures: { exact: 0.5 }, toolCalls: [{ failed: true }, {}] },
    { score: 1, costUsd: null, stop: "timeout", toolCalls: [{ failed: null }] },
    { fault: "provider" },
    { gradeFault: "judge" },
    { score: 0, anyModel: true },
    undefined,
    undefined,
  ];
  for (const run of ["one", "two"]) {
    let next = run.charCodeAt(0);
    await writeRun(results, {
      run,
      models: ["b", "a"],
      tasks: numbered("t", 4),
      repeats: 2,
      outcome: () => outcomes[next++ % outcomes.length],
    });
  }
  const columns = ["passed", "tokens", "cost_usd", "duration_ms", "tool_errors", "exact", SHARED];
  const plain = (dataset: Dataset) => [allUnits(dataset).length, dataset.runs.map((run) => runResultsOf(dataset, run))];
  const load = async (...more: string[]) => plain(await loadDataset(results, [...columns, ...more]));
  const [fromJournal, withRetries] = [await load(), await load("tool_retries")];
  for (const journal of globSync(join(results, "runs/*/journal-*"))) rmSync(journal);
  assert.deepEqual(await load(), fromJournal);
  await publishResults(results);
  using store = Store.open(results);
  assert.deepEqual([await load(), plain(await readDataset(store, columns))], [fromJournal, fromJournal]);
  assert.deepEqual(await load("tool_retries"), withRetries);
});

test("the journal never answers for a record that has changed, and a line that was cut short costs nothing", async () => {
  const results = newResults();
  const spec = { tasks: ["a", "b", "c"] };
  const folder = await writeRun(results, { ...spec, outcome: ({ task }) => (task === "c" ? undefined : { score: 1 }) });
  const [, b, c] = planOf(spec).units;
  const [journal = ""] = globSync(join(folder.path, "journal-*"));
  appendFileSync(journal, '["cut');
  await writeAttempt(folder, c, 1, { score: 0.5 });
  writeFileSync(join(folder.recordsPath, `${b.unit}.1.1.grade.json`), "");
  assert.deepEqual(await rowsOf(results, "SELECT score, cause FROM units"), [
    [1, null],
    [null, "runner"],
    [0.5, null],
  ]);
  await publishResults(results);
  assert.ok(!existsSync(journal));
});

test("a query or a slice that names its runs opens no other, and one that only seems to gets them all", async () => {
  const results = newResults();
  await writeRun(results, { run: "a", models: ["m"], tasks: ["t"], outcome: () => ({ score: 1 }) });
  await writeRun(results, { run: "b", models: ["n"], tasks: ["t"], outcome: () => ({ score: 1 }) });
  const counts: [string, number][] = [
    ["FROM units WHERE run = 'a' OR true", 2],
    ["FROM units WHERE run IN ('a', 'b' || '')", 2],
    ["FROM units u JOIN tasks USING (task) WHERE u.run = 'a'", 2],
    ["FROM units WHERE run = 'a' UNION ALL FROM units", 3],
    ["FROM units WHERE run = 'a' UNION ALL FROM query_table('units')", 3],
    ["FROM units o WHERE run = 'a' AND (SELECT count(*) FROM tasks WHERE o.run = 'a') = 2", 1],
    ["FROM tasks t(name, run) WHERE run = 't' UNION ALL BY NAME FROM tasks WHERE run = 'a'", 3],
    ["WITH units AS (SELECT 'a' AS run FROM attempts) FROM units WHERE run = 'a'", 2],
    ["FROM tasks WHERE run = 'a' AND (SELECT max(count) FROM (SUMMARIZE units)) = 2", 1],
    ["FROM units WHERE run = 'none'", 0],
  ];
  for (const [sql, count] of counts) assert.equal((await rowsOf(results, sql)).length, count, sql);
  const inA = { dimension: "run", values: ["a"] };
  const sliced = async (...where: { dimension: string; values: string[] }[]) =>
    (await sliceUnits(join(results, ".."), { by: ["model"], where })).result.rows.map(({ values }) => values);
  assert.deepEqual(await sliced(inA, { dimension: "model", values: ["m,n"] }), [["m"]]);

  // Whatever opens this run is refused.
  writeFileSync(join(results, "runs/b/plan.json"), '{"format": 999}');
  await assert.rejects(rowsOf(results, "FROM units"), /newer matrix/);
  assert.deepEqual(
    await rowsOf(
      results,
      "SELECT u.score FROM units u JOIN checks USING (run, unit) WHERE u.passed AND u.run IN ('a')",
    ),
    [[1]],
  );
  assert.deepEqual(await sliced(inA), [["m"]]);
});
