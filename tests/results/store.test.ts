import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { subscribe } from "node:diagnostics_channel";
import {
  chmodSync,
  cpSync,
  globSync,
  readdirSync,
  rmSync,
  statSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { DuckDBInstance } from "@duckdb/node-api";
import { publishResults } from "../../src/results/publish.ts";
import { runReadOnly } from "../../src/results/read-only-query.ts";
import { TABLE_NAMES } from "../../src/results/tables/views.ts";
import { Project } from "../support/project.ts";
import { publishInAnotherProcess } from "../support/published.ts";
import { numbered, type Outcome, planOf, writeAttempt, writeGrade, writeRun } from "../support/synthetic-results.ts";

const project = new Project();
const newResults = (name = "results") => join(project.path, randomUUID(), name);
const rowsOf = async (results: string, sql: string) => (await runReadOnly(results, sql)).rows;

async function everything(results: string) {
  const tables = [];
  for (const table of TABLE_NAMES) tables.push(await rowsOf(results, `FROM ${table} ORDER BY ALL`));
  return tables;
}

/** Asks before and after publishing, which must make no difference. */
async function expectRows(results: string, sql: string, expected: unknown[][]) {
  assert.deepEqual(await rowsOf(results, sql), expected);
  await publishResults(results);
  assert.deepEqual(await rowsOf(results, sql), expected);
}

async function openPublished(results: string, sql: string) {
  const instance = await DuckDBInstance.create(join(results, "matrix.duckdb"));
  const connection = await instance.connect();
  const rows = (await connection.runAndReadAll(sql)).getRowsJS();
  connection.closeSync();
  instance.closeSync();
  return rows;
}

const passing = (tasks: number, run = "first") => ({
  run,
  tasks: numbered("t", tasks),
  outcome: (): Outcome => ({ score: 1, toolCalls: [{}] }),
});

test("every planned unit has one row, with the status and cause of its records", async () => {
  const results = newResults();
  const outcomes: Record<string, Outcome | undefined> = {
    done: { score: 0.5 },
    judge: { gradeFault: "judge", stop: "timeout" },
    provider: { fault: "provider" },
    timeout: { score: 0, stop: "timeout" },
    ungraded: { stop: "crash" },
    unstarted: undefined,
  };
  await writeRun(results, { tasks: Object.keys(outcomes), outcome: ({ task }) => outcomes[task] });
  await expectRows(results, "SELECT task, status, cause, score, cost_usd FROM units ORDER BY task", [
    ["done", "scored", null, 0.5, 0.01],
    ["judge", "error", "judge", null, 0.01],
    ["provider", "error", "provider", null, 0.01],
    ["timeout", "scored", "timeout", 0, 0.01],
    ["ungraded", "pending", null, null, 0.01],
    ["unstarted", "pending", null, null, null],
  ]);
});

test("a unit passes when its checks do, even short of full marks, and never with a safety violation", async () => {
  const results = newResults();
  const outcomes: Record<string, Outcome> = {
    a: { score: 0.9 },
    b: { score: 0.5 },
    c: { score: 1, safetyViolation: true },
  };
  await writeRun(results, { tasks: Object.keys(outcomes), outcome: ({ task }) => outcomes[task] });
  await expectRows(results, "SELECT passed FROM units ORDER BY task", [[true], [false], [false]]);
});

test("a retry or a regrade replaces the score, keeps what was spent, and counts no step or check twice", async () => {
  const results = newResults();
  const spec = { tasks: ["regraded", "retried", "unpriced"] };
  const first: Record<string, Outcome> = {
    regraded: { score: 1, judgeCostUsd: 0.25 },
    retried: { fault: "sandbox", costUsd: 2, toolCalls: [{}, {}] },
    unpriced: { fault: "provider", costUsd: null },
  };
  const folder = await writeRun(results, { ...spec, outcome: ({ task }) => first[task] });
  await publishResults(results);
  const [regraded, retried, unpriced] = planOf(spec).units;
  await writeGrade(folder, regraded, 1, 2, { score: 0.25, judgeCostUsd: 0.5 });
  await writeAttempt(folder, retried, 2, { score: 1, costUsd: 3 });
  await writeAttempt(folder, unpriced, 2, { score: 1, costUsd: null });

  const countOf = (table: string) => `(SELECT count(*) FROM ${table} d WHERE d.unit = u.unit)`;
  await expectRows(
    results,
    `SELECT score, cost_usd, abandoned_cost_usd, judge_cost_usd, ${["attempts", "grades", "checks", "steps"].map(countOf)}
    FROM units u ORDER BY task`,
    [
      [0.25, 0.01, 0, 0.75, 1, 2, 1, 1],
      [1, 3, 2, 0, 2, 1, 1, 1],
      [1, null, null, 0, 2, 1, 1, 1],
    ],
  );
});

test("a plan that grows after publishing shows its new units as pending", async () => {
  const results = newResults();
  const folder = await writeRun(results, passing(2));
  await publishResults(results);
  await folder.savePlan(planOf({ tasks: numbered("t", 2), repeats: 2 }));
  await expectRows(results, "SELECT status, count(*) FROM units GROUP BY 1 ORDER BY 1", [
    ["pending", 2],
    ["scored", 2],
  ]);
});

test("a record that was deleted, or deleted and made again, is never answered from the snapshot", async () => {
  const results = newResults();
  const folder = await writeRun(results, passing(2));
  await publishResults(results);
  const [key] = planOf(passing(2)).units;
  const deleteGrade = () => rmSync(join(folder.recordsPath, `${key.unit}.1.1.grade.json`));
  deleteGrade();
  await writeGrade(folder, key, 1, 1, { score: 0.5 });
  await expectRows(results, "SELECT score FROM units ORDER BY task", [[0.5], [1]]);
  deleteGrade();
  await expectRows(results, "SELECT score FROM units ORDER BY task", [[null], [1]]);
});

test("deleting or damaging what is derived loses nothing, in a folder of any name", async () => {
  const results = newResults("it's [a]=b*");
  await writeRun(results, passing(3));
  await writeRun(results, passing(2, "second"));
  const expected = await everything(results);
  await publishResults(results);
  assert.deepEqual(await everything(results), expected);

  const [damaged] = globSync("runs/first/snapshots/*/units.parquet", { cwd: results });
  truncateSync(join(results, damaged), 10);
  rmSync(join(results, "runs/second/snapshots"), { recursive: true });
  writeFileSync(join(results, "matrix.duckdb"), "torn");
  assert.deepEqual(await everything(results), expected);
  await publishResults(results);
  assert.deepEqual(await openPublished(results, "SELECT count(*)::INT FROM units"), [[5]]);
});

test("a run's folder that was copied under another name is a run of that name", async () => {
  const results = newResults();
  const folder = await writeRun(results, passing(2));
  await publishResults(results);
  cpSync(folder.path, join(results, "runs/copy"), { recursive: true, preserveTimestamps: true });
  await expectRows(results, "SELECT run, sum(score) FROM units GROUP BY 1 ORDER BY 1", [
    ["copy", 2],
    ["first", 2],
  ]);
});

test("a query writes nothing, so it works in a read-only folder", async () => {
  const results = newResults();
  await writeRun(results, passing(2));
  await publishResults(results);
  await writeRun(results, passing(1, "unpublished"));
  const paths = () =>
    ["", ...readdirSync(results, { recursive: true, encoding: "utf8" })].map((path) => join(results, path));
  const state = () => paths().map((path) => `${path} ${statSync(path).mtimeMs}`);
  const before = state();
  for (const path of paths()) chmodSync(path, 0o555);
  const counted = await rowsOf(results, "SELECT count(*) FROM tool_calls");
  for (const path of paths()) chmodSync(path, 0o755);
  assert.deepEqual(counted, [[3]]);
  assert.deepEqual(state(), before);
});

test("a query that does not use steps or tool calls opens no trajectory", async (t) => {
  const named = t.mock.fn();
  subscribe("matrix:damage", named);
  const results = newResults();
  const folder = await writeRun(results, passing(1));
  writeFileSync(folder.evidencePaths(planOf(passing(1)).units[0].unit, 1).trajectory, "not JSON");
  assert.deepEqual(await rowsOf(results, "SELECT steps, tool_calls FROM units"), [[2, 1]]);
  assert.equal(named.mock.callCount(), 0);
  assert.deepEqual(await rowsOf(results, "FROM steps"), []);
  assert.match(named.mock.calls[0].arguments[0].message, /trajectory\.json: is damaged/);
});

test("text that DuckDB dislikes survives, and long text says that it was cut", async () => {
  const results = newResults();
  const toolCalls = [{ name: "a\0b", arguments: { text: "\ud83d" }, result: `${"x".repeat(1999)}😀${"y".repeat(99)}` }];
  await writeRun(results, { tasks: ["t"], outcome: () => ({ score: 1, toolCalls }) });
  await expectRows(results, "SELECT tool, arguments ->> 'text', result[1999:] FROM tool_calls", [
    ["a\0b", "\ufffd", "x\ufffd… [100 more characters]"],
  ]);
});

test("matrix.duckdb holds real tables in the oldest storage format, and a program that has it open blocks nothing", async () => {
  const results = newResults();
  await writeRun(results, passing(2));
  await publishResults(results);
  const holder = await DuckDBInstance.create(join(results, "matrix.duckdb"));
  await writeRun(results, passing(3, "second"));
  await publishInAnotherProcess(results);
  holder.closeSync();

  rmSync(join(results, "runs"), { recursive: true });
  const version = "(SELECT tags['storage_version'] FROM duckdb_databases() WHERE database_name = 'matrix')";
  assert.deepEqual(
    await openPublished(
      results,
      `SELECT count(*)::INT, (SELECT count(*)::INT FROM duckdb_tables()), ${version} FROM units`,
    ),
    [[5, [...TABLE_NAMES, "aggregates"].length, "v1.0.0+"]],
  );
});

test("two runs write and publish in one folder while it is queried, and both end up in matrix.duckdb", async () => {
  const results = newResults();
  await writeRun(results, passing(1, "earlier"));
  let busy = true;
  const writers = Promise.all(
    ["a", "b"].map(async (run) => {
      await writeRun(results, passing(100, run));
      await publishInAnotherProcess(results);
    }),
  ).finally(() => {
    busy = false;
  });
  for (let seen = 0; busy; ) {
    const [[scored, twice]] = await rowsOf(
      results,
      "SELECT count(score), count(*) - count(DISTINCT (run, unit)) FROM units",
    );
    assert.ok(Number(scored) >= seen && twice === 0);
    seen = Number(scored);
  }
  await writers;
  assert.deepEqual(await openPublished(results, "SELECT count(score)::INT FROM units"), [[201]]);
});

test("publishing that is killed part-way changes no answer, and what it left is cleared later", async () => {
  const results = newResults();
  await writeRun(results, passing(50));
  for (const reached of ["runs/first/snapshots/*/*.parquet", "matrix.duckdb*"]) {
    const child = publishInAnotherProcess(results);
    while (globSync(reached, { cwd: results }).length === 0) await sleep(1);
    child.kill("SIGKILL");
    await child.catch(() => {});
    assert.deepEqual(await rowsOf(results, "SELECT count(score), (SELECT count(*) FROM steps) FROM units"), [
      [50, 100],
    ]);
  }
  for (const path of globSync("matrix.duckdb*", { cwd: results })) utimesSync(join(results, path), 0, 0);
  await publishResults(results);
  assert.deepEqual(readdirSync(results), ["cache", "matrix.duckdb", "runs"]);
});

test("a value that is too long for publishing's usual memory is published whole", async () => {
  const results = newResults();
  const toolCalls = [{ arguments: { content: "x".repeat(12e6) } }];
  await writeRun(results, { models: ["m"], harnesses: ["h"], tasks: ["t"], outcome: () => ({ score: 1, toolCalls }) });
  await publishResults(results);
  assert.deepEqual(await rowsOf(results, "SELECT length(arguments->>'content') FROM tool_calls"), [[12e6]]);
});
