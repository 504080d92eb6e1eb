import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { execa } from "execa";
import { publishResults } from "../../src/results/publish.ts";
import { assetPath } from "../../src/support/paths.ts";
import { Project, type Row } from "../support/project.ts";
import { type Outcome, writeRun } from "../support/synthetic-results.ts";

const project = new Project();
const results = join(project.path, "results");
const shape = {
  models: { real: { tier: ["top"] }, scripted: { tier: ["free"] } },
  tasks: { a: { level: ["L1"] }, b: { level: ["L1"] }, c: { level: ["L2"] } },
};
const outcomes: Record<string, Outcome> = {
  a: { score: 1, measures: { gaia_exact: 0, gaia_lenient: 1 }, toolCalls: [{ failed: true }, {}, {}] },
  b: { score: 0, stop: "timeout", costUsd: 0.03, toolCalls: [{ name: "read" }] },
  c: { fault: "provider", costUsd: 9 },
};
await writeRun(results, {
  ...shape,
  run: "old",
  createdAt: "2026-01-01T00:00:00Z",
  harnesses: ["x"],
  outcome: () => ({ score: 0.25 }),
});
await publishResults(results);
await writeRun(results, {
  ...shape,
  run: "new",
  harnesses: ["x", "silent"],
  outcome: ({ harness, task }) =>
    harness === "x" ? outcomes[task] : { score: 1, costUsd: null, toolCalls: [{ failed: null }] },
});

const json = async (...args: string[]) => JSON.parse((await project.expect(0, ...args, "--format", "json")).stdout);
const pick = (rows: Row[], ...columns: string[]) => rows.map((row) => columns.map((column) => row[column]));

test("a slice has a column for each dimension, its score and its counts", async () => {
  const rows = await json("slice", "--by", "tier,level", "--where", "harness=x");
  assert.deepEqual(pick(rows, "tier", "level", "score", "scored", "error", "pending", "planned", "scripted"), [
    ["free", "L1", 0.5, 2, 0, 0, 2, true],
    ["top", "L1", 0.5, 2, 0, 0, 2, false],
    ["free", "L2", null, 0, 1, 0, 1, true],
    ["top", "L2", null, 0, 1, 0, 1, false],
  ]);
});

test("measures come from scored units, and are null where a harness does not reveal them", async () => {
  const measures = ["tool_error_rate", "tool_retry_rate", "cost_usd", "tokens", "steps", "gaia_exact", "gaia_lenient"];
  const rows = await json("slice", "--by", "harness", "--measures", measures.join());
  assert.deepEqual(pick(rows, "harness", ...measures), [
    ["x", 0.25, 0.25, 0.02, 330, 3, 0, 1],
    ["silent", null, null, null, 220, 2, null, null],
  ]);
});

test("where a harness marks only the calls that fail, its clean units count towards its error rate", async () => {
  const own = new Project();
  await writeRun(join(own.path, "results"), {
    tasks: ["a", "b", "c", "d"],
    outcome: ({ task }) => ({ score: 1, toolCalls: [{ failed: task === "a" ? true : null }] }),
  });
  const { stdout } = await own.expect(0, "slice", "--measures", "tool_error_rate", "--format", "json");
  assert.equal(JSON.parse(stdout)[0].tool_error_rate, 0.25);
});

test("--missing zero counts an error as a failure, and still shows it as an error", async () => {
  const rows = await json("slice", "--by", "harness", "--missing", "zero");
  assert.deepEqual(pick(rows, "harness", "score", "rank", "error"), [
    ["silent", 1, 1, 0],
    ["x", 1 / 3, 2, 2],
  ]);
});

test("a pivot has each cell's score, interval and counts, and labels scripted models", async () => {
  const { stdout } = await project.expect(0, "slice", "--pivot", "harness");
  assert.match(stdout, /^scripted \(scripted\) +1\.000 \(0\.\d+ to 1\.000\) 3\/3 +0\.500 \(.*\) 2\/3$/m);
  const rows = await json("slice", "--by", "harness", "--pivot", "run");
  assert.deepEqual(pick(rows, "harness", "old.score", "new.planned"), [
    ["silent", null, 6],
    ["x", 0.25, 6],
  ]);
});

test("Parquet holds the same rows as JSON", async () => {
  const command = [assetPath("dist/matrix.js"), "slice", "--format", "parquet"];
  const { stdout } = await execa(process.execPath, command, {
    cwd: project.path,
    encoding: "buffer",
    stripFinalNewline: false,
  });
  writeFileSync(join(results, "slice.parquet"), stdout);
  assert.deepEqual(await project.sql("FROM 'results/slice.parquet'"), await json("slice"));
});

test("explain reports sensitivity, steps and tools from the newest results", async () => {
  const { sensitivity, bySteps, byTool, leftOut } = await json("explain", "--where", "model=real");
  assert.deepEqual(pick(sensitivity, "model", "worst", "best"), [["real", "x", "silent"]]);
  assert.deepEqual(pick(bySteps, "from", "to", "units"), [
    [2, 3, 4],
    [4, 7, 1],
  ]);
  assert.deepEqual(pick(byTool, "harness", "tool", "calls", "failed"), [
    ["x", "bash", 3, 1],
    ["x", "read", 1, 0],
    ["silent", "bash", 3, null],
  ]);
  assert.deepEqual(leftOut.tasks, ["c"]);
  assert.match(
    (await project.expect(0, "explain", "--format", "markdown")).stdout,
    /^### Where the variation.*scripted \(scripted\)/s,
  );
});

test("subset prints ids that --tasks takes", async () => {
  assert.equal((await project.expect(0, "subset", "--size", "2", "--format", "ids")).stdout, "c,b");
});
