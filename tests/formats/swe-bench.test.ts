import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { DuckDBInstance } from "@duckdb/node-api";
import * as fc from "fast-check";
import { LOG_FORMAT_NAMES, type LogFormat } from "../../src/benchmarks/swe-bench/names.ts";
import { type Report, readLog } from "../../src/benchmarks/swe-bench/read-log.ts";
import { outcomeOf } from "../../src/benchmarks/swe-bench/resolved.ts";
import { findTasks } from "../../src/catalog/tasks/find-tasks.ts";
import { Project } from "../support/project.ts";

const ROW = {
  instance_id: "Example__calc-1",
  repo: "example/calc",
  problem_statement: "Sums are wrong.",
  FAIL_TO_PASS: '["a"]',
  PASS_TO_PASS: "[]",
  log_parser: "parse_log_django",
  eval_script: ": '>>>>> Start Test Output'\nrun\n: '>>>>> End Test Output'",
};

test("JSONL and Parquet give the same instances, and rows that cannot be tested are refused by name", async () => {
  const rows = [
    ROW,
    { ...ROW, instance_id: "old", eval_script: null },
    { ...ROW, instance_id: "java", log_parser: "parse_log_maven" },
  ];
  const { path } = new Project({ "rows.jsonl": rows.map((row) => JSON.stringify(row)).join("\r\n") });
  const connection = await (await DuckDBInstance.create()).connect();
  await connection.run(`COPY (FROM '${path}/rows.jsonl') TO '${path}/rows.parquet'`);
  const read = async (name: string) => (await findTasks(join(path, name))).map(({ source, ...task }) => task);

  const tasks = await read("rows.jsonl");
  assert.deepEqual(await read("rows.parquet"), tasks);
  assert.deepEqual(tasks[0]?.environment.image, { name: "swebench/sweb.eval.x86_64.example_1776_calc-1:latest" });
  assert.deepEqual([tasks[0]?.tags, tasks[0]?.refusal], [{ repo: ["example/calc"] }, undefined]);
  assert.match(tasks[1]?.refusal ?? "", /no eval_script.*princeton-nlp.*SWE-bench\/SWE-bench_Verified/);
  assert.match(tasks[2]?.refusal ?? "", /parse_log_maven/);
});

const LOGS: [LogFormat, string, Record<string, string>][] = [
  [
    "pytest",
    "PASSED t.py::a[x y]\nFAILED t.py::b - boom\nSKIPPED [1] t.py:3: why",
    { "t.py::a[x": "PASSED", "t.py::b": "FAILED" },
  ],
  [
    "pytest_options",
    "PASSED t.py::a[/tmp/x/y]\nXFAIL t.py::b[//z/w]",
    { "t.py::a[/y]": "PASSED", "t.py::b[//z/w]": "XFAIL" },
  ],
  [
    "pytest_v2",
    "\x1b[32mPASSED\x1b[0m t.py::a[x y]\nt.py::b FAILED",
    { "t.py::a[x y]": "PASSED", "t.py::b": "FAILED" },
  ],
  ["matplotlib", "PASSED t.py::a[MouseButton.LEFT]", { "t.py::a[1]": "PASSED" }],
  ["seaborn", "t.py::a PASSED [ 50%]\nFAILED t.py::b - boom", { "t.py::a": "PASSED", "t.py::b": "FAILED" }],
  [
    "django",
    "a (m.T) ... ok\nb (m.T) ... noise\nok\nc (m.T) ... skipped 'why'\nd (m.T) ... FAIL",
    { "a (m.T)": "PASSED", "b (m.T)": "PASSED", "c (m.T)": "SKIPPED", "d (m.T)": "FAILED" },
  ],
  [
    "sympy",
    "test_a ok\ntest_b F\n___ m/t.py:test_b ___",
    { test_a: "PASSED", test_b: "FAILED", "m/t.py:test_b": "FAILED" },
  ],
  ["gotest", "--- PASS: TestA (0.00s)\n    --- SKIP: TestA/b (0.00s)", { TestA: "PASSED", "TestA/b": "SKIPPED" }],
  ["cargo", "test m::a ... ok\ntest m::b ... FAILED\ntest m::c ... ignored", { "m::a": "PASSED", "m::b": "FAILED" }],
];

test("each runner's log gives its tests the names that instances list", () => {
  for (const [format, log, expected] of LOGS)
    assert.deepEqual(Object.fromEntries(readLog(format, log)), expected, format);
});

test("whatever precedes a log, its own results come last and unchanged", async () => {
  const noise = fc.array(fc.oneof(fc.string(), fc.constantFrom("PASSED ", "ok", " ... ", "\n", "[", "FAIL: ")));
  assert.deepEqual(
    LOGS.map(([format]) => format),
    LOG_FORMAT_NAMES,
  );
  await fc.assert(
    fc.property(fc.constantFrom(...LOGS), noise, ([format, log], pieces) => {
      const clean = readLog(format, log);
      assert.deepEqual(readLog(format, `${pieces.join("")}\n${log}`).slice(-clean.length), clean);
    }),
    { seed: 5 },
  );
});

test("the official rule decides which tests are lost", () => {
  const reports: Report[] = Object.entries({
    ok: "PASSED",
    x: "XFAIL",
    skip: "SKIPPED",
    bad: "FAILED",
    "p[a b]": "PASSED",
    "q[a 1]": "PASSED",
    "q[a 2]": "FAILED",
  });
  const tests = ["ok", "x", "skip", "bad", "absent", "p[a", "q[a"];
  const spec = { fail_to_pass: tests, pass_to_pass: tests, log_format: "pytest", fail_only: false } as const;
  assert.deepEqual(outcomeOf(spec, reports), {
    unfixed: ["skip", "bad", "absent", "q[a"],
    broken: ["bad", "absent", "q[a"],
    doubtful: [],
  });
  assert.deepEqual(outcomeOf({ ...spec, fail_only: true }, reports).unfixed, ["bad"]);
  assert.deepEqual(outcomeOf({ ...spec, pass_to_pass: [] }, [...reports, ["bad", "PASSED"]]).doubtful, ["bad"]);
});
