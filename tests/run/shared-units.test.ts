import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { openRun } from "../../src/library/open-run.ts";
import { mindingSharers } from "../../src/run/schedule/shared-units.ts";
import { FINISH, promptRunner, remoteModel, tasks } from "../support/agents.ts";
import { Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";

const modelsNamed = (...names: string[]) => ({
  "models.yaml": { models: Object.fromEntries(names.map((name) => [name, { api: "scripted" }])) },
});
const rowsOf = async (project: Project, query: string) => (await project.sql(query)).map(Object.values);
const UNITS = "SELECT model, score, shared_from IS NOT NULL, (SELECT count(*) FROM attempts) FROM units ORDER BY model";

test("a harness that ignores its model runs once, and every model's unit shows it, a later one's too", async () => {
  const project = new Project({ ...modelsNamed("b", "c"), ...promptRunner(), ...tasks({ t: "echo wrong > out.txt" }) });
  await project.expect(0, "run", "--name", "r");
  project.write(modelsNamed("a", "b", "c"));
  assert.match((await project.expect(0, "run", "--name", "r")).stderr, /3 units, with nothing left to run/);
  assert.deepEqual(await rowsOf(project, UNITS), [
    ["a", 0, true, 1],
    ["b", 0, false, 1],
    ["c", 0, true, 1],
  ]);

  const [[unit]] = await rowsOf(project, "SELECT unit FROM units WHERE model = 'c'");
  assert.equal((await project.expect(0, "show", String(unit), "--file", "out.txt")).stdout.trim(), "wrong");
  const replay = await project.expect(0, "replay", String(unit));
  assert.doesNotMatch(replay.stdout + replay.stderr, /changed/);
  await project.expect(0, "label", String(unit), "bad_task", "--note", "It asks for too much.");
  assert.deepEqual(await rowsOf(project, "SELECT list(model ORDER BY model), label FROM failures GROUP BY ALL"), [
    [["a", "b", "c"], "bad_task"],
  ]);

  project.write(tasks({ t: { prompt: "echo wrong > out.txt", checks: [{ file: "out.txt", contains: "wrong" }] } }));
  await project.expect(0, "regrade");
  assert.deepEqual(await rowsOf(project, "SELECT sum(score), (SELECT count(*) FROM grades) FROM checks"), [[3, 2]]);
});

test("a harness with `api: none` that reads its model's name, or calls it, runs for each model", async () => {
  await using provider = await startProvider();
  const project = new Project({
    "models.yaml": {
      models: { a: remoteModel(provider.url, { model: "a" }), b: remoteModel(provider.url, { model: "b" }) },
    },
    ...promptRunner(),
    ...tasks({
      reads: "sh name.sh",
      names: `printenv GOOGLE_GEMINI_BASE_URL; ${FINISH}`,
      calls: `curl -sS "$(printenv OPENAI_"BASE_URL")/chat/completions" -d '{"messages": []}'; ${FINISH}`,
    }),
    "tasks/reads/workspace/name.sh": `[ "$MATRIX_MODEL" = a ] || ${FINISH}`,
  });
  await project.expect(0, "run", "--concurrency", "3");
  assert.deepEqual(
    await rowsOf(
      project,
      "SELECT task, list(score ORDER BY model), count(shared_from) FROM units GROUP BY 1 ORDER BY 1",
    ),
    [
      ["calls", [1, 1], 0],
      ["names", [1, 1], 0],
      ["reads", [0, 1], 0],
    ],
  );
  assert.deepEqual(provider.requests.map(({ body }) => body.model).sort(), ["a", "b"]);
});

test("every model shows a shared error, and a resume of any of them retries the one unit", async () => {
  const harness = (needs: string[]) => ({ "harnesses/h/harness.yaml": { run: FINISH, api: "none", needs } });
  const project = new Project({ ...modelsNamed("a", "b", "c"), ...harness(["absent"]), ...tasks({ t: "Finish." }) });
  assert.match((await project.expect(3, "run", "--name", "r")).stderr, /3 units in error, 0 pending/);
  project.write(harness([]));
  await project.expect(0, "run", "--name", "r", "--models", "b");
  assert.deepEqual(await rowsOf(project, UNITS), [
    ["a", 1, false, 2],
    ["b", 1, true, 2],
    ["c", 1, true, 2],
  ]);
});

test("shards that are joined have run it once", async () => {
  const files = { ...modelsNamed("a", "b", "c"), ...promptRunner(), ...tasks({ t: FINISH }) };
  const shards = [new Project(files), new Project(files)];
  await Promise.all(shards.map((shard, index) => shard.expect(0, "run", "--shard", `${index + 1}/2`)));
  const joined = new Project();
  await joined.expect(0, "import", ...shards.map(({ path }) => join(path, "results")));
  assert.deepEqual(await rowsOf(joined, "SELECT sum(score), (SELECT count(*) FROM attempts) FROM units"), [[3, 1]]);
});

test("a stopping rule that drops the pair whose unit runs still gets the results that the other models wait for", async () => {
  const project = new Project({ ...modelsNamed("a", "b"), ...promptRunner(), ...tasks({ t: FINISH }) });
  using run = await openRun({ project: project.path }, { isDry: true });
  const reasonWithout = (...dropped: string[]) =>
    mindingSharers({
      rounds: [run.todo],
      record() {},
      reasonAgainst: ({ model }) => (dropped.includes(model.name) ? "Decided." : undefined),
    }).reasonAgainst(run.todo[0]);
  assert.deepEqual([reasonWithout("a"), reasonWithout("a", "b")], [undefined, "Decided."]);
});
