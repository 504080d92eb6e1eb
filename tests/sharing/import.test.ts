import assert from "node:assert/strict";
import { cpSync, existsSync, readdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { importResults } from "../../src/library/import/import.ts";
import { runReadOnly } from "../../src/results/read-only-query.ts";
import { RunFolder } from "../../src/results/run-folder.ts";
import { lockRun } from "../../src/results/run-lock.ts";
import { Project } from "../support/project.ts";
import { type SyntheticRun, writeGrade, writeRun } from "../support/synthetic-results.ts";

const newResults = () => join(new Project().path, "results");
const runOf = (spec: Partial<SyntheticRun> = {}, results = newResults()) =>
  writeRun(results, { tasks: ["a", "b"], outcome: () => ({ score: 1 }), ...spec });
const scoresIn = async (results: string) =>
  (await runReadOnly(results, "SELECT concat_ws(' ', run, harness, task, score) FROM units ORDER BY 1")).rows.flat();
const filesIn = (path: string) => (existsSync(path) ? readdirSync(path, { recursive: true }).sort() : []);

test("a run arrives with its evidence, and importing it again changes nothing", async () => {
  const [source, project] = [await runOf(), new Project()];
  const results = join(project.path, "results");
  assert.match((await project.expect(0, "import", join(source.resultsPath, ".."))).stderr, /first: added, with 4 new/);
  assert.deepEqual(await scoresIn(results), ["first h a 1.0", "first h b 1.0"]);
  assert.deepEqual(filesIn(new RunFolder(results, "first").evidencePath), filesIn(source.evidencePath));
  const before = filesIn(results);
  for (const path of [source.resultsPath, source.path, results]) {
    assert.equal((await importResults(results, [path])).runs[0]?.outcome, "unchanged");
  }
  assert.deepEqual(filesIn(results), before);
});

test("parts of one plan merge, whether split by unit or by harness, and a later regrade follows", async () => {
  const only = (wanted: string, score: number) =>
    runOf({ outcome: ({ task }) => (task === wanted ? { score } : undefined) });
  const [ours, theirs, third] = [await only("a", 1), await only("b", 0), await runOf({ harnesses: ["g"] })];
  await importResults(ours.resultsPath, [theirs.resultsPath, third.resultsPath]);
  assert.deepEqual(await scoresIn(ours.resultsPath), [
    "first g a 1.0",
    "first g b 1.0",
    "first h a 1.0",
    "first h b 0.0",
  ]);

  const key = theirs.readPlan()?.units[1];
  assert.ok(key);
  await writeGrade(theirs, key, 1, 2, { score: 0.5 });
  await importResults(ours.resultsPath, [theirs.resultsPath]);
  assert.equal((await scoresIn(ours.resultsPath)).at(-1), "first h b 0.5");
});

test("another run of the same name is refused with a remedy that works, and nothing else of that import counts", async () => {
  const { resultsPath } = await runOf();
  const before = filesIn(resultsPath);
  const clashes: [Partial<SyntheticRun>, RegExp][] = [
    [{ outcome: () => ({ score: 0 }) }, /has other results for m × h × [ab]\..*--as NAME/],
    [{ harnesses: ["g"], edited: ["a"] }, /defines the task "a" in another way/],
    [{ harnesses: ["g"], tasks: ["z"] }, /has another plan/],
  ];
  for (const [spec, message] of clashes) {
    const rival = await runOf(spec);
    await runOf({ run: "earlier" }, rival.resultsPath);
    await assert.rejects(importResults(resultsPath, [rival.resultsPath]), message);
    await assert.rejects(importResults(resultsPath, [rival.resultsPath], "other"), /holds 2 runs/);
    assert.deepEqual(filesIn(resultsPath), before);
  }
  const rival = await runOf({ tasks: ["a"], outcome: () => ({ score: 0 }) });
  await assert.rejects(importResults(resultsPath, [rival.path], "../up"), /--as \.\.\/up: use up to/);
  await importResults(resultsPath, [rival.path], "other");
  assert.deepEqual(await scoresIn(resultsPath), ["first h a 1.0", "first h b 1.0", "other h a 0.0"]);
});

test("parts that were graded in different ways do not merge, nor does anything into a run that is going on", async () => {
  const [ours, theirs] = [await runOf(), await runOf({ harnesses: ["g"] })];
  {
    using _lock = await lockRun(ours);
    await assert.rejects(importResults(ours.resultsPath, [theirs.path]), /already going on/);
  }
  writeFileSync(theirs.planPath, readFileSync(theirs.planPath, "utf8").replace('"gradingDigest":"', "$&0"));
  await assert.rejects(importResults(ours.resultsPath, [theirs.path]), /grades the task "a" in another way/);
});

test("a link at any depth, or a record that is not what it seems, stops the whole import", async () => {
  const original = await runOf({ tasks: ["a"] });
  const [attempt, grade] = original
    .listRecords()
    .sort((a, b) => a.grade - b.grade)
    .map(({ file }) => `runs/first/records/${file}`) as [string, string];
  const trajectory = `runs/first/evidence/${readdirSync(original.evidencePath)[0]}`;
  const link = (path: string) => {
    const outside = join(new Project().path, "outside");
    renameSync(path, outside);
    symlinkSync(outside, path);
  };
  const edit = (from: string | RegExp, to: string) => (path: string) =>
    writeFileSync(path, readFileSync(path, "utf8").replace(from, to));
  const linked = [
    "runs",
    "runs/first",
    "runs/first/plan.json",
    "runs/first/records",
    "runs/first/evidence",
    grade,
    trajectory,
  ];
  const faults: [string, (path: string) => void, RegExp][] = [
    ...linked.map((path): (typeof faults)[number] => [path, link, /is a link/]),
    [grade, edit('"score":1', '"score":7'), /grade\.json: is not a record \(verdict\.score: a score is from 0 to 1/],
    [grade, edit('"format":2', '"format":99'), /newer matrix/],
    [attempt, edit('"unit":"', '"unit":"../'), /attempt\.json: is not a record \(unit/],
    [attempt, edit('"traffic"', '"other"'), /cannot be read/],
    [trajectory, edit(/.{9}\s*$/, ""), /trajectory\.json: is damaged/],
    ["runs/first/plan.json", edit('"model":"m"', '"model":"x"'), /is not a plan/],
  ];
  for (const [path, spoil, message] of faults) {
    const [source, results] = [newResults(), newResults()];
    cpSync(original.resultsPath, source, { recursive: true });
    spoil(join(source, path));
    await assert.rejects(importResults(results, [source]), { name: "InputError", message }, path);
    assert.deepEqual(filesIn(results), []);
  }
});
