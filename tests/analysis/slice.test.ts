import assert from "node:assert/strict";
import { test } from "node:test";
import { build } from "esbuild";
import * as fc from "fast-check";
import { type Dataset, datasetOf, runResultsOf } from "../../src/analysis/dataset.ts";
import { columnsFor } from "../../src/analysis/load/load-dataset.ts";
import { parseFilter } from "../../src/analysis/select.ts";
import { type SliceQuery, slice } from "../../src/analysis/slice.ts";
import { assetPath } from "../../src/support/paths.ts";
import { runOf } from "./simulate.ts";

type Query = Omit<SliceQuery, "where"> & { where?: string[] };

const sliced = (dataset: Dataset, query: Query) => slice(dataset, { ...query, where: query.where?.map(parseFilter) });
const summary = (dataset: Dataset, query: Query) =>
  sliced(dataset, query).rows.map((row) => [...row.values, row.estimates[0]?.value ?? null, row.planned]);
const ranks = (dataset: Dataset, query: Query) => sliced(dataset, query).rows.map((row) => [...row.values, row.rank]);

const TAGS = [
  { area: ["data/sql"], skill: ["a", "b"] },
  { area: ["data/csv"], skill: ["a"] },
  { area: ["database"] },
  {},
];
const tagged = datasetOf([runOf({ tasks: 4, tagsOf: (task) => TAGS[task] }, ({ task }) => task / 4)]);

test("a task counts under each value of a list, under its top level, or under none", () => {
  assert.deepEqual(summary(tagged, { by: ["skill"] }), [
    ["a", 0.125, 2],
    ["b", 0, 1],
    [null, 0.625, 2],
  ]);
  assert.deepEqual(summary(tagged, { by: ["area:top"] }), [
    ["data", 0.125, 2],
    ["database", 0.5, 1],
    [null, 0.75, 1],
  ]);
});

test("filters take levels, lists, globs, exclusions and any letter case, and all of them must hold", () => {
  const tasksOf = (...where: string[]) =>
    sliced(tagged, { by: ["task"], where })
      .rows.map(({ values }) => values)
      .join();
  assert.equal(tasksOf("area=data"), "t0,t1");
  assert.equal(tasksOf("Area = Data/SQL, database"), "t0,t2");
  assert.equal(tasksOf("area=*csv"), "t1");
  assert.equal(tasksOf("skill!=b"), "t1,t2,t3");
  assert.equal(tasksOf("skill=a", "skill=b"), "t0");
  assert.equal(tasksOf("status=error"), "");
});

test("a misspelt dimension, value or measure is refused with a suggestion", async () => {
  assert.throws(() => sliced(tagged, { by: ["harnes"] }), /Did you mean "harness"/);
  assert.throws(() => sliced(tagged, { by: [], where: ["skil=a"] }), /Did you mean "skill"/);
  assert.throws(() => sliced(tagged, { by: [], where: ["area=databse"] }), /Did you mean "database"/);
  await assert.rejects(columnsFor(["cost_us"]), /Did you mean "cost_usd"/);
  assert.throws(() => sliced(tagged, { by: [], where: ["area"] }), /KEY=VALUE/);
  assert.throws(() => sliced(tagged, { by: ["constructor"] }), /not a dimension/);
});

test("a tag that both a model and a task have must be qualified", () => {
  const run = runOf({ tasks: 1, tagsOf: () => ({ tier: ["hard"] }) }, () => 1);
  run.entries.model[0].tags = { tier: ["cheap"] };
  assert.throws(() => sliced(datasetOf([run]), { by: ["tier"] }), /model\.tier or task\.tier/);
  assert.deepEqual(summary(datasetOf([run]), { by: ["model.tier", "task.tier"] }), [["cheap", "hard", 1, 1]]);
});

test("each model, harness and task comes from the newest run with results for it, unless runs are named", () => {
  const dataset = datasetOf([
    runOf({ run: "old", tasks: 4, repeats: 2 }, () => 0),
    runOf({ run: "new", tasks: 3 }, ({ task }) => ([1, "pending", "error"] as const)[task]),
  ]);
  assert.deepEqual(summary(dataset, { by: ["task"] }), [
    ["t0", 1, 1],
    ["t1", 0, 2],
    ["t2", null, 1],
    ["t3", 0, 2],
  ]);
  assert.deepEqual(summary(dataset, { by: ["run"] }), [
    ["old", 0, 8],
    ["new", 1, 3],
  ]);
  assert.deepEqual(summary(dataset, { by: [], where: ["run=old"] }), [[0, 8]]);
  assert.deepEqual(summary(dataset, { by: [], where: ["status=scored"] }), [[0.2, 5]]);
});

test("a row with an error or with fewer tasks is shown but not ranked, until all are cut to the same tasks", () => {
  const results = { best: [1, 1, "error"], lucky: [1, "unplanned", "unplanned"], steady: [0, 1, 1], twin: [1, 1, 0] };
  const dataset = datasetOf([
    runOf({ models: Object.keys(results), tasks: 3 }, ({ model, task }) => results[model][task]),
  ]);
  assert.deepEqual(ranks(dataset, { by: ["model"] }), [
    ["steady", 1],
    ["twin", 1],
    ["best", null],
    ["lucky", null],
  ]);
  assert.deepEqual(ranks(dataset, { by: ["model"], sameTasks: true }), [
    ["best", 1],
    ["lucky", 1],
    ["twin", 1],
    ["steady", 4],
  ]);
  assert.deepEqual(summary(dataset, { by: ["model"], missing: "zero" })[0], ["best", 2 / 3, 3]);
});

test("a model that ran on only some of the harnesses is not ranked against one that ran on all", () => {
  const run = runOf({ models: ["a", "b"], harnesses: ["x", "y"], tasks: 2 }, ({ model, harness }) =>
    harness === "x" ? 1 : model === "a" ? "unplanned" : 0,
  );
  assert.deepEqual(ranks(datasetOf([run]), { by: ["model"] }), [
    ["b", 1],
    ["a", null],
  ]);
});

test("a model that repeated only some tasks is not ranked, but one that repeated them all is", () => {
  const easyOnly = ({ task }: { task: number }) => Number(task === 0);
  const dataset = datasetOf([
    runOf({ run: "all", models: ["again", "once"], tasks: 2 }, easyOnly),
    runOf({ run: "subset", models: ["again"], tasks: 1, repeats: 3 }, easyOnly),
    runOf({ run: "repeated", models: ["thrice"], tasks: 2, repeats: 3 }, easyOnly),
  ]);
  const ranksWhere = (...where: string[]) => ranks(dataset, { by: ["model"], where }).join(" ");
  assert.equal(ranksWhere(), "once,1 thrice,1 again,");
  assert.equal(ranksWhere("model=again,once"), "once,1 again,");
  assert.equal(ranksWhere("repeat=1"), "again,1 once,1 thrice,1");
});

test("with missing results as zeros, a GAIA task that nobody scored fails, and no other task counts", () => {
  const results = [{ score: 1, gaia_exact: 1 }, "error", "error"] as const;
  const tagsOf = (task: number) => ({ source: [task < 2 ? "gaia" : "own"] });
  const dataset = datasetOf([runOf({ tasks: 3, tagsOf }, ({ task }) => results[task])]);
  assert.deepEqual(summary(dataset, { by: [], measures: ["gaia_exact"], missing: "zero" }), [[0.5, 3]]);
});

test("pass@k and pass^k are the share of all draws of k repeats, and unknown with fewer", () => {
  const dataset = datasetOf([runOf({ tasks: 1, repeats: 5 }, ({ repeat }) => (repeat <= 2 ? 1 : 0.9))]);
  const [{ estimates }] = sliced(dataset, { by: [], measures: ["pass_rate", "pass@2", "pass^2", "pass@6"] }).rows;
  assert.deepEqual(
    estimates.map((estimate) => estimate?.value.toFixed(6)),
    ["0.400000", "0.700000", "0.100000", undefined, "0.940000"],
  );
});

test("perfect scores still have an interval, and repeats that agree do not narrow it", () => {
  const lowWith = (repeats: number) =>
    sliced(datasetOf([runOf({ tasks: 10, repeats }, () => 1)]), { by: [] }).rows[0].estimates[0]?.low;
  assert.equal(lowWith(1)?.toFixed(3), "0.661");
  assert.equal(lowWith(20), lowWith(1));
});

test("in any slice the counts add up, the score is the mean, and its interval holds it", async () => {
  const result = fc.oneof(
    fc.constantFrom<"error" | "pending" | number>("error", "pending", 0, 1),
    fc.nat(100).map((n) => n / 100),
  );
  const by = fc.subarray(["model", "task", "skill", "area:top", "status", "repeat", "run"]);
  await fc.assert(
    fc.property(fc.array(result, { minLength: 16, maxLength: 16 }), by, (results, by) => {
      const queue = [...results];
      const run = runOf(
        { models: ["a", "b"], tasks: 4, repeats: 2, tagsOf: (task) => TAGS[task] },
        () => queue.shift() ?? 0,
      );
      assert.deepEqual(runResultsOf(datasetOf([run]), "r").units, run.units);
      for (const {
        units,
        estimates: [score],
        ...row
      } of sliced(datasetOf([run]), { by }).rows) {
        const scores = units.map((unit) => results[unit]).filter((result) => typeof result === "number");
        assert.equal(row.scored + row.error + row.pending, row.planned);
        assert.equal(row.scored, scores.length);
        assert.equal(score === null, scores.length === 0);
        if (!score) continue;
        assert.ok(Math.abs(score.value - scores.reduce((a, b) => a + b) / scores.length) < 1e-9);
        if (score.low !== null)
          assert.ok(0 <= score.low && score.low <= score.value && score.value <= score.high && score.high <= 1);
      }
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("the statistics need nothing that a browser lacks", async () => {
  const entryPoints = ["slice", "explain/explain", "compare/gate"].map((name) => assetPath(`src/analysis/${name}.ts`));
  await assert.doesNotReject(build({ entryPoints, bundle: true, platform: "browser", outdir: "unused", write: false }));
});
