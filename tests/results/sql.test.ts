import assert from "node:assert/strict";
import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { publishResults } from "../../src/results/publish.ts";
import { runReadOnly } from "../../src/results/read-only-query.ts";
import { TABLE_NAMES } from "../../src/results/tables/views.ts";
import { InputError } from "../../src/support/errors.ts";
import { assetPath } from "../../src/support/paths.ts";
import { Project } from "../support/project.ts";
import { writeRun } from "../support/synthetic-results.ts";

const ANSWER = "=1+1\u001b[2J\u009b\u202e\r\n<b>|*x*";
const project = new Project({ "outside.txt": "not a result" });
const results = join(project.path, "results");
await writeRun(results, {
  tasks: ["a", "b"],
  outcome: () => ({ score: 0.5, answer: ANSWER, measures: { gaia_exact: 1 } }),
});
await publishResults(results);

test("numbers are numbers in JSON, however DuckDB holds them", async () => {
  assert.deepEqual(
    await project.sql("SELECT count(*) n, sum(input_tokens) s, 1.50 d, [count(*)] l, first(measures) m FROM units"),
    [{ n: 2, s: 200, d: 1.5, l: [2], m: { gaia_exact: 1 } }],
  );
  assert.deepEqual(await project.sql("FROM units WHERE false"), []);
});

test("an agent's control characters reach the terminal in no format, yet JSON keeps its exact text", async () => {
  for (const format of ["table", "csv", "markdown", "json"]) {
    const { stdout } = await project.expect(0, "sql", "SELECT answer FROM attempts LIMIT 1", "--format", format);
    assert.doesNotMatch(stdout.replaceAll("\n", ""), /[\p{Cc}\p{Bidi_Control}]/u);
    if (format === "json") assert.deepEqual(JSON.parse(stdout), [{ answer: ANSWER }]);
  }
  const { stderr } = await project.expect(2, "sql", "SELECT answer::INTEGER FROM attempts");
  assert.doesNotMatch(stderr.replaceAll("\n", ""), /\p{Cc}/u);
});

test("a query cannot write, read outside the results, load an extension or change a setting", async () => {
  project.write({ "results-private/a.txt": "not a result" });
  symlinkSync("../outside.txt", join(results, "link.txt"));
  const files = () => readdirSync(project.path, { recursive: true });
  const before = files();
  for (const sql of [
    `COPY units TO '${results}/copy.csv'`,
    `EXPLAIN ANALYZE COPY units TO '${results}/copy.csv'`,
    `EXPORT DATABASE '${results}/export'`,
    `ATTACH '${results}/matrix.duckdb'`,
    `SELECT 1; COPY units TO '${results}/copy.csv'`,
    `FROM enable_logging(storage = 'file', storage_path = '${results}/log')`,
    `FROM enable_profiling(format = 'json', save_location = '${results}/profile.json')`,
    `FROM query($$COPY units TO '${results}/copy.csv'$$)`,
    `FROM json_execute_serialized_sql(json_serialize_sql($$COPY units TO '${results}/copy.csv'$$))`,
    "INSTALL httpfs",
    "SELECT getenv('PATH')",
    `FROM read_text('${results}/link.txt')`,
    `FROM read_text('${results}/link.t*')`,
    `FROM read_text('${project.path}/results-private/a.txt')`,
    "DELETE FROM units",
    "LOAD json",
    "SET enable_external_access = true",
    `FROM read_text('${project.path}/outside.txt')`,
    `FROM read_text('${results}/../outside.txt')`,
    `FROM glob('${project.path}/*')`,
    "",
  ]) {
    await assert.rejects(runReadOnly(results, sql), InputError, sql);
  }
  assert.deepEqual(files(), before);
});

test("a query can read the evidence, and list every view", async () => {
  assert.deepEqual(await project.sql("SELECT count(*) n FROM read_json('results/runs/*/evidence/*.trajectory.json')"), [
    { n: 2 },
  ]);
  assert.ok((await project.sql("SHOW TABLES")).some(({ name }) => name === "tool_calls"));
});

test("the manual names every column of every view, and its queries run", async () => {
  const manual = readFileSync(assetPath("docs/results.md"), "utf8");
  for (const table of TABLE_NAMES) {
    const { columns } = await runReadOnly(results, `FROM ${table}`);
    assert.deepEqual(
      [table, ...columns].filter((name) => !manual.includes(`\`${name}\``)),
      [],
    );
  }
  const queries = [...manual.matchAll(/^matrix sql "([^"]+)"/gm)];
  assert.ok(queries.length > 0);
  for (const [, query] of queries) await project.sql(query);
});

test("a query that fails late, or has no end, gives an error and never part of an answer", async () => {
  await assert.rejects(runReadOnly(results, "SELECT if(range < 900000, 1, error('late')) FROM range(1000000)"), /late/);
  await assert.rejects(
    runReadOnly(results, `SELECT ${Array(100).fill("true")} FROM range(1e12::BIGINT)`),
    /Add a LIMIT/,
  );
});

test("a mistake in a query, or a project with no results, is bad input with a remedy", async () => {
  assert.match((await project.expect(2, "sql", "FROM unit")).stderr, /Did you mean "units"/);
  assert.match((await project.expect(2, "sql", "SELEC 1")).stderr, /not valid SQL/);
  assert.match((await new Project().expect(2, "sql", "FROM units")).stderr, /no results yet.*matrix run/);
});
