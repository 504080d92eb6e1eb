import assert from "node:assert/strict";
import { test } from "node:test";
import { verdictFor } from "../grade/support.ts";
import { ASK_MODEL, FINISH, promptRunner, remoteModel, tasks } from "../support/agents.ts";
import { Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";
import { markPairs } from "../support/worked-pairs.ts";

/** Every call costs a dollar. */
const startPaidProvider = () => startProvider(() => ({ text: "Hi.", usage: { input: 1e6, output: 0 } }));

function paidProject(url: string, task: string | object): Project {
  const models = { paid: remoteModel(url, { price: { input: 1, output: 1 } }) };
  return new Project({ "models.yaml": { models }, ...promptRunner("openai-chat"), ...tasks({ t: task }) });
}

const totals = async (project: Project) =>
  (
    await project.sql(
      "SELECT count(score) AS scored, count(*) FILTER (status = 'pending') AS pending, sum(cost_usd) AS cost FROM units",
    )
  )[0];

test("--max-cost leaves the remaining units pending, and counts what earlier starts spent", async () => {
  await using provider = await startPaidProvider();
  const project = paidProject(provider.url, `${ASK_MODEL}; ${FINISH}`);
  const { stderr } = await project.expect(
    3,
    "run",
    "--name",
    "r",
    "--repeats",
    "8",
    "--concurrency",
    "1",
    "--max-cost",
    "3.5",
  );
  assert.match(stderr, /--max-cost/);
  assert.deepEqual(await totals(project), { scored: 3, pending: 5, cost: 3 });
  await project.expect(3, "run", "--name", "r", "--concurrency", "4", "--max-cost", "5.5");
  assert.deepEqual(await totals(project), { scored: 5, pending: 3, cost: 5 });
});

for (const flags of [[], ["--concurrency", "6"]]) {
  test(`a limit of $12 finishes two units of $5, with ${flags.join(" ") || "no other flag"}`, async () => {
    await using provider = await startPaidProvider();
    const project = paidProject(provider.url, `for _ in 1 2 3 4 5; do ${ASK_MODEL}; done; ${FINISH}`);
    await project.expect(3, "run", "--repeats", "6", "--max-cost", "12", ...flags);
    assert.deepEqual([await totals(project), provider.requests.length], [{ scored: 2, pending: 4, cost: 10 }, 10]);
  });
}

test("units that prove dearer than the first are stopped, and a resume continues them without paying twice", async () => {
  await using provider = await startPaidProvider();
  const calls = (count: number) => `for _ in $(seq ${count}); do ${ASK_MODEL}; done; ${FINISH}`;
  const project = paidProject(provider.url, calls(1));
  await project.expect(0, "run", "--name", "r");
  project.write(tasks({ a: calls(5), b: calls(5), c: calls(5) }));
  await project.expect(3, "run", "--name", "r", "--concurrency", "3", "--max-cost", "9");
  assert.equal((await totals(project)).scored, 2);
  assert.ok(provider.requests.length <= 9);
  await project.expect(0, "run", "--name", "r", "--max-cost", "16");
  assert.deepEqual([await totals(project), provider.requests.length], [{ scored: 4, pending: 0, cost: 16 }, 16]);
});

test("--max-cost holds a judge from the first wave, and a resume only grades", async () => {
  await using provider = await startProvider((request) => ({
    text: verdictFor(request, 1),
    usage: { input: 1e6, output: 0 },
  }));
  const judged = (id: number) => [id, { prompt: `echo ${id}; ${FINISH}`, judge: { rubric: "It is done." } }];
  const dear = remoteModel(provider.url, { price: { input: 5, output: 0 } });
  const project = new Project({
    "models.yaml": { models: { dear }, judge: "dear" },
    ...promptRunner(),
    ...tasks(Object.fromEntries([1, 2, 3, 4].map(judged))),
  });
  await project.expect(3, "run", "--name", "r", "--concurrency", "4", "--max-cost", "12");
  assert.deepEqual([(await totals(project)).scored, provider.requests.length], [2, 2]);
  await project.expect(0, "run", "--name", "r", "--max-cost", "20");
  assert.deepEqual(await project.sql("SELECT max(attempt) AS attempts, sum(judge_cost_usd) AS cost FROM units"), [
    { attempts: 1, cost: 20 },
  ]);
});

test("a limit that is far off lets all units call at once", async () => {
  const allThere = Promise.withResolvers<void>();
  await using provider = await startProvider(async ({ index }) => {
    if (index === 3) allThere.resolve();
    await allThere.promise;
    return "Hi.";
  });
  const project = paidProject(provider.url, { prompt: `${ASK_MODEL}; ${FINISH}`, timeout: 60 });
  await markPairs(project, "worked");
  await project.expect(0, "run", "--repeats", "4", "--concurrency", "4", "--max-cost", "1000");
  assert.deepEqual(await project.sql("SELECT DISTINCT cause, score, attempt FROM units"), [
    { cause: null, score: 1, attempt: 1 },
  ]);
});

test("--max-cost stops an agent that would spend for ever", async () => {
  await using provider = await startPaidProvider();
  const project = paidProject(provider.url, `while :; do ${ASK_MODEL}; done`);
  await project.expect(3, "run", "--max-cost", "4");
  assert.deepEqual([await totals(project), provider.requests.length], [{ scored: 0, pending: 1, cost: 4 }, 4]);
});

test("a spent budget stops the agent, which is scored on what it left", async () => {
  await using provider = await startPaidProvider();
  const project = paidProject(provider.url, {
    prompt: `${FINISH}; while :; do ${ASK_MODEL}; done`,
    budget: { cost_usd: 2 },
  });
  await project.expect(0, "run");
  assert.deepEqual(await project.sql("SELECT cause, score, cost_usd FROM units"), [
    { cause: "budget", score: 1, cost_usd: 2 },
  ]);
});

test("waiting on a rate limit does not use the agent's time", async () => {
  await using provider = await startProvider(({ index }) =>
    index === 0 ? { status: 429, headers: { "retry-after": "5" } } : "Hi.",
  );
  const project = paidProject(provider.url, { prompt: `${ASK_MODEL}; ${FINISH}`, timeout: 4 });
  await project.expect(0, "run");
  assert.deepEqual(await project.sql("SELECT cause, score FROM units"), [{ cause: null, score: 1 }]);
});

test("--pilot runs a few units and projects the whole run, which then keeps them", async () => {
  await using provider = await startPaidProvider();
  const project = paidProject(provider.url, `${ASK_MODEL}; ${FINISH}`);
  const { stdout } = await project.expect(3, "run", "--repeats", "5", "--pilot", "2");
  assert.match(stdout, /whole run.*\$5\.00/i);
  await project.expect(0, "run", "--repeats", "5");
  assert.equal(provider.requests.length, 5);
});
