import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { sliceAggregates } from "../../src/analysis/aggregates.ts";
import { parseFilter } from "../../src/analysis/select.ts";
import type { SliceQuery } from "../../src/analysis/slice.ts";
import { importResults } from "../../src/library/import/import.ts";
import { loadAggregates, saveAggregate } from "../../src/results/aggregates.ts";
import { Project } from "../support/project.ts";
import { writeRun } from "../support/synthetic-results.ts";

const submission = (model: string, harness: string, overall: number, others: object = {}) =>
  JSON.stringify({
    run: "may",
    model,
    harness,
    overall,
    tasks: 10,
    updated: "2026-05-01",
    by_modality: { text: overall + 0.1, multimodal: 0.1 },
    by_complexity: { L1: 0.5 },
    by_scenario: { "Office/Mail": 0.2, "Office/Calendar": 0.8 },
    by_scenario_top: { Office: 0.35 },
    ...others,
  });

const project = new Project({
  "submissions/1.json": `\ufeff${submission("big", "h", 0.8)}\r\n`,
  "submissions/2.JSON": submission("big", "g", 0.6),
  "submissions/3.json": submission("small", "h", 0.4),
  "submissions/4.json": submission("small", "g", 0.2),
  "submissions/5.json": submission("big", "g", 0.1, { run: "older", updated: "2026-04-01" }),
  "submissions/README.md": "Not a submission.",
});
const results = join(project.path, "results");
await importResults(results, [join(project.path, "submissions")]);

function rowsOf(
  by: string,
  where: string[] = [],
  rest: Partial<SliceQuery> = {},
  aggregates = loadAggregates(results),
) {
  const { rows } = sliceAggregates(aggregates, { by: by.split(","), where: where.map(parseFilter), ...rest });
  return rows.map(({ values, score, rank }) => `${values} ${score} #${rank}`);
}

test("a slice of aggregates averages each pair's newest means, for a tag's value or for its top level", () => {
  assert.deepEqual(rowsOf("harness"), ["h 0.6 #1", "g 0.4 #2"]);
  assert.deepEqual(rowsOf("Harness", ["task.modality=TEXT", "model!=small"]), ["h 0.9 #1", "g 0.7 #2"]);
  assert.deepEqual(
    rowsOf("model", ["scenario=office"]).map((row) => row.replace(/^\w+ /, "")),
    ["0.35 #1", "0.35 #1"],
  );
  assert.deepEqual(rowsOf("scenario", ["scenario=Office"]), ["Office/Calendar 0.8 #null", "Office/Mail 0.2 #null"]);
  assert.deepEqual(rowsOf("run", ["model=big", "harness=g"]), ["may 0.6 #1", "older 0.1 #2"]);
});

test("a model that lacks a harness, or was scored on other tasks, is shown but not ranked", () => {
  const all = loadAggregates(results);
  const lacking = all.filter(({ model, harness }) => model !== "big" || harness !== "g");
  assert.deepEqual(rowsOf("model", [], {}, lacking), ["small 0.3 #1", "big 0.8 #null"]);
  const fewer = all.map((one) => (one.overall === 0.8 ? { ...one, tasks: 3 } : one));
  assert.equal(rowsOf("model,harness", [], {}, fewer).at(-1), "big,h 0.8 #null");
});

test("what the means cannot answer is refused, never estimated", () => {
  const refusals: [Parameters<typeof rowsOf>, RegExp][] = [
    [["complexity", ["modality=text"]], /cannot answer complexity and modality together/],
    [["complexity,modality"], /cannot answer complexity and modality together/],
    [["model", ["complexity=L1", "modality=text"]], /together/],
    [["model", ["modality=text,multimodal"]], /several values of modality as one\. Add modality to --by/],
    [["model", ["modality!=text"]], /that filter on modality/],
    [["model", [], { measures: ["cost_usd"] }], /the measure "cost_usd"/],
    [["model", [], { sameTasks: true }], /--same-tasks/],
    [["task"], /"task" is not a dimension of the imported aggregates/],
  ];
  for (const [args, message] of refusals) assert.throws(() => rowsOf(...args), { name: "InputError", message });
});

test("submissions are imported once, and a changed or malformed one stops the import", async () => {
  const again = await importResults(results, [join(project.path, "submissions"), results]);
  assert.deepEqual(again.aggregates, { found: 10, added: 0 });
  const faults: [string, RegExp][] = [
    [submission("big", "h", 0.7), /b\.json: the run "may" already has other scores for big × h.*--as NAME/],
    [submission("new", "g", 75.4), /b\.json: is not a PawBench submission \(overall: a score is from 0 to 1/],
    ["[]", /b\.json: is not a PawBench submission/],
    ["{", /b\.json: is not a PawBench submission/],
  ];
  for (const [content, message] of faults) {
    project.write({ "more/a.json": submission("new", "h", 0.5), "more/b.json": content });
    await assert.rejects(importResults(results, [join(project.path, "more")]), { name: "InputError", message });
    assert.equal(loadAggregates(results).length, 5);
  }
});

test("submissions that are held in format 1 count as imported", async () => {
  const [earlier, submissions] = [join(new Project().path, "results"), join(project.path, "submissions")];
  for (const aggregate of loadAggregates(results)) await saveAggregate(earlier, { ...aggregate, format: 1 as never });
  assert.deepEqual((await importResults(earlier, [submissions, results])).aggregates, { found: 10, added: 0 });
});

test("aggregates are marked, have no intervals and no units, and stay apart once there are units", async () => {
  const sliced = async (...flags: string[]) => {
    const { stdout, stderr } = await project.expect(0, "slice", "--by", "harness", "--format", "json", ...flags);
    return { first: JSON.parse(stdout)[0], stderr };
  };
  const published = {
    harness: "h",
    score: 0.6,
    score_low: null,
    score_high: null,
    rank: 1,
    submissions: 2,
    aggregate: true,
    scripted: false,
  };
  assert.deepEqual((await sliced()).first, published);
  assert.deepEqual(
    await project.sql(
      "SELECT count(*) AS units, (SELECT count(*) FROM aggregates WHERE key IS NULL) AS means FROM units",
    ),
    [{ units: 0, means: 5 }],
  );
  assert.match((await project.expect(2, "explain")).stderr, /only imported aggregates, and this needs units/);

  await writeRun(results, { run: "may", models: ["big"], tasks: ["a"], outcome: () => ({ score: 1 }) });
  const { first, stderr } = await sliced();
  assert.deepEqual([first.score, first.planned], [1, 1]);
  assert.match(stderr, /not part of this\. See --aggregates/);
  assert.deepEqual((await sliced("--aggregates")).first, published);
});
