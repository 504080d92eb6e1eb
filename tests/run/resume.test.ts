import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import * as fc from "fast-check";
import { RunFolder } from "../../src/results/run-folder.ts";
import { ASK_MODEL, FINISH, promptRunner, remoteModel, tasks } from "../support/agents.ts";
import { containersOf, sandboxesOf, until } from "../support/containers.ts";
import { Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";

const statuses = (project: Project) => project.sql("SELECT status, count(*) AS n FROM units GROUP BY ALL ORDER BY ALL");
const recordCount = (project: Project) => RunFolder.list(`${project.path}/results`)[0]?.listRecords().length ?? 0;

test("killed at any moment, the same command finishes every unit exactly once and leaves nothing", async () => {
  const project = new Project({
    ...promptRunner("openai-chat"),
    ...tasks({ a: `${ASK_MODEL}; ${FINISH}`, b: `${ASK_MODEL}` }),
  });
  const command = ["run", "--repeats", "24", "--concurrency", "4"];
  for (const delayMs of await fc.sample(fc.nat(400), { seed: 11, numRuns: 6 })) {
    const before = recordCount(project);
    const run = project.matrix(...command);
    // Odd delays strike during start-up, and even ones among the units.
    if (delayMs % 2 === 0) await until(() => recordCount(project) > before);
    await sleep(delayMs);
    run.kill("SIGKILL");
    assert.equal((await run).signal, "SIGKILL");
  }
  await project.expect(0, ...command);

  const [folder, ...otherRuns] = RunFolder.list(`${project.path}/results`);
  assert.deepEqual(otherRuns, []);
  assert.deepEqual(
    await project.sql(
      "SELECT count(*) FILTER (fault IS NULL) AS whole, (SELECT count(*) FROM grades) AS grades FROM attempts",
    ),
    [{ whole: 48, grades: 48 }],
  );
  assert.deepEqual(
    await project.sql("SELECT task, count(score) AS n, avg(score) AS score FROM units GROUP BY ALL ORDER BY ALL"),
    [
      { task: "a", n: 24, score: 1 },
      { task: "b", n: 24, score: 0 },
    ],
  );
  assert.deepEqual(await containersOf(project, folder.run), []);
});

test("running containers end by themselves when the runner is killed", async () => {
  await using provider = await startProvider();
  const project = new Project({
    "models.yaml": { models: { m: remoteModel(provider.url) } },
    ...promptRunner(),
    ...tasks({ t: `${ASK_MODEL}; sleep 999` }),
  });
  const run = project.matrix("run", "--name", "orphan");
  await until(() => provider.requests.length === 1);
  assert.equal((await sandboxesOf(project, "orphan")).length, 1);
  assert.match((await project.expect(2, "run", "--name", "orphan")).stderr, /already going on/);
  assert.deepEqual(await statuses(project), [{ status: "pending", n: 1 }]);
  run.kill("SIGKILL");
  await until(async () => (await containersOf(project, "orphan")).length === 0);
});

test("Ctrl-C leaves units pending, keeps what they spent and says how to resume", async () => {
  let hangs = true;
  await using provider = await startProvider(({ index }) =>
    hangs && index === 3 ? undefined : { usage: { input: 1e6, output: 0 } },
  );
  const project = new Project({
    "models.yaml": { models: { m: remoteModel(provider.url, { price: { input: 1, output: 1 } }) } },
    ...promptRunner("openai-chat"),
    ...tasks({ t: `${ASK_MODEL}; ${ASK_MODEL}; ${FINISH}`, unchosen: FINISH }),
  });
  const run = project.matrix("run", "--name", "stopped", "--tasks", "t", "--repeats", "3", "--concurrency", "1");
  await until(() => provider.requests.length === 4);
  run.kill("SIGINT");
  const { exitCode, stderr } = await run;
  assert.equal(exitCode, 130);
  assert.match(stderr, /0 units in error, 2 pending. To resume: matrix run --name stopped/);
  assert.deepEqual(await statuses(project), [
    { status: "pending", n: 2 },
    { status: "scored", n: 1 },
  ]);
  assert.deepEqual(await containersOf(project, "stopped"), []);

  hangs = false;
  await project.expect(0, "run", "--name", "stopped", "--afresh");
  assert.deepEqual(
    await project.sql("SELECT count(*) AS n, sum(cost_usd) AS kept, sum(abandoned_cost_usd) AS abandoned FROM units"),
    [{ n: 3, kept: 6, abandoned: 1 }],
  );
});

test("a resume repeats only the stage that failed, and never an honest failure", async () => {
  const broken = new Set(["agent", "judge"]);
  await using agent = await startProvider(({ index }) => (broken.has("agent") && index >= 2 ? { status: 503 } : "Hi."));
  await using judge = await startProvider(() => ({ status: 503 }));
  const project = new Project({
    "models.yaml": {
      models: { m: remoteModel(agent.url), judge: remoteModel(judge.url, { default: false }) },
      judge: "judge",
    },
    ...promptRunner("openai-chat"),
    ...tasks({
      "a-fails": ASK_MODEL,
      "b-judged": { prompt: `${ASK_MODEL}; ${FINISH}`, judge: { rubric: "Is polite." } },
      "c-outage": `${ASK_MODEL}; ${FINISH}`,
    }),
  });
  const state = () => project.sql("SELECT cause, score, attempt FROM units ORDER BY task");
  await project.expect(3, "run", "--name", "r", "--concurrency", "1");
  assert.deepEqual(await state(), [
    { cause: null, score: 0, attempt: 1 },
    { cause: "judge", score: null, attempt: 1 },
    { cause: "provider", score: null, attempt: 1 },
  ]);

  broken.clear();
  project.write(tasks({ "b-judged": `${ASK_MODEL}; ${FINISH}` }));
  const callsBefore = agent.requests.length;
  await project.expect(0, "run", "--name", "r");
  assert.deepEqual(await state(), [
    { cause: null, score: 0, attempt: 1 },
    { cause: null, score: 1, attempt: 1 },
    { cause: null, score: 1, attempt: 2 },
  ]);
  assert.equal(agent.requests.length, callsBefore + 1);
});

test("a changed task is never mixed into a run's results, but a run can grow", async () => {
  const project = new Project({ ...promptRunner(), ...tasks({ t: FINISH }) });
  await project.expect(0, "run", "--name", "r");
  await project.expect(0, "run", "--name", "r", "--repeats", "2");
  project.write({ "tasks/t/workspace/hint.txt": "new" });
  assert.match((await project.expect(2, "run", "--name", "r")).stderr, /The task "t" has changed/);
  assert.deepEqual(await statuses(project), [{ status: "scored", n: 2 }]);
});

test("the printed command keeps the folder and the cost limit, and finishes a run of which a part was retried", async () => {
  const project = new Project({ ...promptRunner(), ...tasks({ a: FINISH, b: FINISH }) });
  await project.expect(3, "run", "--name", "r", "--pilot", "1", "--repeats", "2");
  const { stderr } = await project.expect(3, "-C", ".", "run", "--name", "r", "--tasks", "a", "--max-cost", "$5");
  assert.match(stderr, /To resume: matrix -C \. run --name r --max-cost 5\nThese filters left out \d of them/);
  await project.expect(0, "run", "--name", "r");
  assert.deepEqual(await statuses(project), [{ status: "scored", n: 4 }]);
});

test("a run is unfinished while changed checks have graded only a part of it", async () => {
  const project = new Project({ ...promptRunner(), ...tasks({ t: FINISH }) });
  await project.expect(0, "run", "--name", "r", "--repeats", "2");
  project.write(tasks({ t: { prompt: FINISH, checks: [{ file: "out.txt", contains: "other" }] } }));
  assert.match((await project.expect(3, "run", "--name", "r", "--repeats", "1")).stderr, /1 pending. To resume/);
  await project.expect(0, "run", "--name", "r");
  assert.deepEqual(await project.sql("-- both\nSELECT sum(score) AS score, sum(grade) AS grades FROM units"), [
    { score: 0, grades: 4 },
  ]);
});
