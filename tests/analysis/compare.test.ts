import assert from "node:assert/strict";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { matrixCallsIn } from "../support/parser.ts";
import { Project } from "../support/project.ts";
import { numbered, type Outcome, type SyntheticRun, writeRun } from "../support/synthetic-results.ts";

const project = new Project({ "strict.yaml": { regressions: "fail" } });
const results = join(project.path, "results");
const tasks = Object.fromEntries(
  numbered("t", 20).map((name, index) => [name, { area: [index < 8 ? "<sql>" : "web"] }]),
);

function save(run: string, outcomeOf: (task: number) => Outcome | undefined, more: Partial<SyntheticRun> = {}) {
  return writeRun(results, { run, tasks, outcome: ({ task }) => outcomeOf(Number(task.slice(1))), ...more });
}

// The baseline's own run is then deleted, as on a fresh checkout.
await save("original", () => ({ score: 1 }));
await project.expect(0, "baseline", "main");
rmSync(results, { recursive: true });
await save("unsafe", (task) => (task === 0 ? { score: 0, safetyViolation: true } : undefined));
await save("unfinished", (task) => (task < 8 ? { fault: "provider" } : { score: 1 }));
await save("costly", () => ({ score: 1, costUsd: 0.5 }), { models: ["upgrade"] });
await save("elsewhere", () => ({ score: 1 }), { tasks: ["t99"] });
await save("broken", (task) => ({ score: Number(task >= 8) }), { edited: ["h", "t003"] });

const report = async (exitCode: number, ...args: string[]) =>
  JSON.parse((await project.expect(exitCode, "compare", ...args, "--format", "json")).stdout);

test("a regression warns by default, and says where it is and what else changed", async () => {
  const { run, verdict, findings, pairs, tags, tasks, changes } = await report(0, "main");
  assert.deepEqual([run, verdict, findings[1].result], ["broken", "passed", "warn"]);
  assert.ok(pairs[0].score.value === -0.4 && pairs[0].score.high < 0);
  assert.deepEqual([tags[0].tag, tags[0].score.value, tasks.length], ["area=<sql>", -1, 8]);
  assert.deepEqual(
    changes.map(({ what, name }) => `${what} ${name}`),
    ["harness h", "task t003"],
  );
});

test("a regression fails when the flag or the gate's file says so, and then a baseline is required", async () => {
  await project.expect(1, "compare", "main", "--fail-on-regression");
  await project.expect(1, "compare", "baselines/main.json", "broken", "--gate", "strict.yaml");
  await project.expect(2, "compare", "--fail-on-regression");
});

test("a pass says in every format how large a drop it could have missed", async () => {
  const args = ["compare", "main", "costly", "--fail-on-regression", "--junit", "pass.xml"];
  const { missedDrop, pairs } = await report(0, ...args.slice(1));
  assert.ok(missedDrop > 0.2 && missedDrop < 0.4 && missedDrop === pairs[0].missedDrop);
  const figure = `up to ${missedDrop.toFixed(3)}`;
  for (const format of ["table", "markdown"]) {
    const { stdout } = await project.expect(0, ...args, "--format", format);
    assert.ok(stdout.includes(`It could have missed a drop in score of ${figure}.`), stdout);
  }
  assert.ok(readFileSync(join(project.path, "pass.xml"), "utf8").includes(figure));
  assert.match((await project.expect(0, "compare")).stdout, /With no baseline, it could have missed a drop/);
  assert.equal((await report(0)).missedDrop, 1);
});

test("a safety violation fails even when the baseline shares it and units are pending", async () => {
  assert.equal((await report(4, "unsafe", "unsafe")).verdict, "unsafe");
});

test("units in error are neither a regression nor a pass", async () => {
  const { pairs, unmatched } = await report(3, "main", "unfinished", "--fail-on-regression");
  assert.deepEqual([pairs[0].score.value, pairs[0].score.tasks, unmatched.baseline], [0, 12, 8]);
  await project.expect(3, "baseline", "partial", "unfinished");
});

test("the report gives a command that shows a task that dropped, or the units that are unfinished", async () => {
  for (const [run, exitCode, shown] of [
    ["broken", 0, /Failed with 0/],
    ["unfinished", 3, /error/],
  ] as const) {
    const { stdout } = await project.expect(exitCode, "compare", "main", run);
    const [args] = matrixCallsIn(/^To see .*?: (.*)/m.exec(stdout)?.[1] ?? "");
    assert.match((await project.expect(0, ...args)).stdout, shown);
  }
});

test("a new model is compared with the one it replaces, and its cost informs without failing", async () => {
  const { efficiency, changes } = await report(0, "main", "costly", "--fail-on-regression");
  assert.equal(efficiency.find(({ measure }) => measure === "cost_usd").change.value.toFixed(2), "0.49");
  assert.deepEqual(changes[0], { what: "model", name: "upgrade", before: "m", after: "upgrade" });
});

test("floors hold for any measure and tag, and one that cannot be measured fails", async () => {
  const floors = [
    { min: 1, where: { area: "web" } },
    { measure: "pass_rate", min: 0.7 },
    { measure: "cost_usd", max: 0.01 },
    { measure: "gaia_exact", min: 0.5 },
    { min: 0.5, where: { area: "wbe" } },
  ];
  project.write({ "gate.yaml": { floors } });
  const { findings } = await report(1);
  rmSync(join(project.path, "gate.yaml"));
  assert.deepEqual(
    findings.filter(({ check }) => check === "floor").map(({ result }) => result),
    ["pass", "fail", "pass", "fail", "fail"],
  );
});

test("JUnit and Markdown carry the findings as text", async () => {
  project.write({ "sql.yaml": { floors: [{ min: 0.5, where: { area: "<sql>" } }] } });
  const { stdout } = await project.expect(
    1,
    "compare",
    "main",
    "--gate",
    "sql.yaml",
    "--junit",
    "out/gate.xml",
    "--format",
    "markdown",
  );
  const junit = readFileSync(join(project.path, "out/gate.xml"), "utf8");
  assert.match(junit, /<testsuite name="matrix gate" tests="4" failures="1" errors="0">/);
  assert.match(junit, /area=&#60;sql&#62;"><failure message="0, from 8 of 8 units">/);
  assert.match(stdout, /^### The gate failed.*area=&lt;sql>/s);
});

test("bad input is refused with its place and remedy", async () => {
  project.write({ "percent.yaml": "floors:\n  - min: 80\n", "baselines/torn.json": '{"format": 1,' });
  const refusals: [string[], RegExp][] = [
    [["compare", "mian"], /main/],
    [["compare", "main", "brokn"], /Did you mean "broken"/],
    [["compare", "broken"], /itself the newest run/],
    [["compare", "main", "elsewhere"], /no model, harness and task in common/],
    [["compare", "torn"], /torn\.json: is not a baseline/],
    [["compare", "--gate", "percent.yaml"], /percent\.yaml:2:5.*0\.8/],
    [["compare", "--gate", "absent.yaml"], /absent\.yaml/],
    [["baseline", "../main"], /cannot name a baseline/],
  ];
  for (const [args, message] of refusals) assert.match((await project.expect(2, ...args)).stderr, message);
});

test("tasks that the baseline graded in another way are not compared", async () => {
  const baseline = JSON.parse(readFileSync(join(project.path, "baselines/main.json"), "utf8"));
  const gradedOtherwise = (count: number) => {
    for (const task of Object.keys(tasks).slice(0, count)) baseline.versions["checks or judge"][task] = "other";
    writeFileSync(join(project.path, "other.json"), JSON.stringify(baseline));
  };
  gradedOtherwise(8);
  const { pairs, unmatched } = await report(0, "other.json", "broken", "--fail-on-regression");
  assert.deepEqual([pairs[0].score.tasks, pairs[0].score.value, unmatched.candidate], [12, 0, 8]);
  gradedOtherwise(20);
  assert.match((await project.expect(2, "compare", "other.json", "broken")).stderr, /that they grade alike/);
});
