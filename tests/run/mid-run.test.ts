import assert from "node:assert/strict";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ASK_MODEL, FINISH, promptRunner, remoteModel, tasks } from "../support/agents.ts";
import { until } from "../support/containers.ts";
import { Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";

const PRICE = { price: { input: 1, output: 1 } };

test("a file that changes during a run is never mixed in, and undoing the change lets the run finish", async () => {
  const original = {
    "tasks/b-small/workspace/data.txt": "before",
    "tasks/c-large/workspace/data.bin": "x".repeat(2 ** 21),
    "tasks/d-grown/workspace/data.bin": "x".repeat(2 ** 21),
    "tasks/e-deleted/workspace/data.txt": "before",
    "tasks/f-grader/grader/expected.txt": "before",
    "tasks/g-rewritten/workspace/data.txt": "before",
  };
  await using provider = await startProvider(() => {
    project.write({
      ...original,
      "tasks/b-small/workspace/data.txt": "after!",
      "tasks/c-large/workspace/data.bin": "y".repeat(2 ** 21),
      "tasks/d-grown/workspace/data.bin": "x".repeat(2 ** 22),
      "tasks/f-grader/grader/expected.txt": "after!",
    });
    rmSync(join(project.path, "tasks/e-deleted/workspace/data.txt"));
    return "Hi.";
  });
  const project: Project = new Project({
    "models.yaml": { models: { m: remoteModel(provider.url) } },
    ...promptRunner(),
    ...tasks({
      "a-first": `${ASK_MODEL}; ${FINISH}`,
      ...Object.fromEntries(["b-small", "c-large", "d-grown", "e-deleted", "g-rewritten"].map((id) => [id, FINISH])),
      "f-grader": { prompt: FINISH, checks: [{ script: "check.sh" }] },
    }),
    "tasks/f-grader/grader/check.sh": 'echo 1 > "$MATRIX_VERDICT_FILE"',
    ...original,
  });
  await project.expect(3, "run", "--concurrency", "1");
  assert.deepEqual(
    await project.sql("SELECT task, score, message LIKE '%: has changed since the run%' AS told FROM units ORDER BY 1"),
    [
      { task: "a-first", score: 1, told: null },
      ...["b-small", "c-large", "d-grown", "e-deleted", "f-grader"].map((task) => ({ task, score: null, told: true })),
      { task: "g-rewritten", score: 1, told: null },
    ],
  );
  project.write(original);
  await project.expect(0, "run");
  assert.deepEqual(await project.sql("SELECT sum(score) AS score FROM units"), [{ score: 7 }]);
});

test("what an attempt had spent when the runner was killed is in the totals, and counts against --max-cost", async () => {
  await using provider = await startProvider(({ index }) =>
    index === 2 ? undefined : { usage: { input: 1e6, output: 0 } },
  );
  const project = new Project({
    "models.yaml": { models: { m: remoteModel(provider.url, PRICE) } },
    ...promptRunner("openai-chat"),
    ...tasks({ t: `${ASK_MODEL}; ${ASK_MODEL}; ${ASK_MODEL}; ${FINISH}` }),
  });
  const run = project.matrix("run", "--name", "r");
  await until(() => provider.requests.length === 3);
  run.kill("SIGKILL");
  await run;
  project.write({ "results/runs/r/records/0a.1.attempt.json.1234.tmp": "{" });

  await project.expect(3, "run", "--name", "r", "--max-cost", "2");
  assert.equal(provider.requests.length, 3);
  await project.expect(0, "run", "--name", "r");
  assert.deepEqual(await project.sql("SELECT score, cost_usd, abandoned_cost_usd FROM units"), [
    { score: 1, cost_usd: 3, abandoned_cost_usd: 0 },
  ]);
  assert.doesNotMatch(readdirSync(join(project.path, "results/runs/r/records")).join(), /\.tmp/);
});

test("a resume counts the estimates that stood in for a provider that reports no usage", async () => {
  await using provider = await startProvider(() => ({ text: "x".repeat(4000), usage: null }));
  const project = new Project({
    "models.yaml": { models: { m: remoteModel(provider.url, { price: { input: 0, output: 1000 } }) } },
    ...promptRunner("openai-chat"),
    ...tasks({ t: `${ASK_MODEL}; ${FINISH}` }),
  });
  for (const _start of [1, 2]) {
    await project.expect(3, "run", "--repeats", "5", "--concurrency", "1", "--max-cost", "2.5");
    assert.equal(provider.requests.length, 2);
  }
});

test("a long command and long variables arrive whole", async () => {
  const long = "x".repeat(29_000);
  const project = new Project({
    "harnesses/long/harness.yaml": {
      run: `: ${long}; [ $((\${#A} + \${#B})) = 58000 ] && ${FINISH}`,
      env: { A: long },
      api: "none",
    },
    ...tasks({ t: { prompt: "Go.", env: { B: long } } }),
  });
  await project.expect(0, "run");
  assert.deepEqual(await project.sql("SELECT score FROM units"), [{ score: 1 }]);
});
