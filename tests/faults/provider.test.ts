import assert from "node:assert/strict";
import { test } from "node:test";
import { remoteModel } from "../support/agents.ts";
import { startProvider } from "../support/provider.ts";
import { markPairs } from "../support/worked-pairs.ts";
import { chance, scaled } from "./support/chance.ts";
import { PROVIDER_FAULTS } from "./support/provider-faults.ts";
import {
  assertNothingLeft,
  assertSoundScores,
  callOf,
  PRICED,
  projectOf,
  RUN,
  soundReply,
} from "./support/workload.ts";

test("a run without faults gives the scores that the other tests expect", async () => {
  await using provider = await startProvider((request) => soundReply(request));
  const project = projectOf({ models: { m: remoteModel(provider.url, { model: "m" }) }, tasks: 12 });
  await project.expect(0, "run", "--name", RUN);
  await assertSoundScores(project, 12);
  assert.ok((await project.sql("SELECT DISTINCT score FROM units")).length > 1);
});

test("whatever a provider does wrong is its error, and one resume gives the scores of a clean run", async () => {
  const tasks = scaled(8, 3);
  let isHealed = false;
  await using providers = new AsyncDisposableStack();
  const models: Record<string, object> = {};
  for (const [fault, fail] of Object.entries(PROVIDER_FAULTS)) {
    const model = `m-${fault}`;
    const provider = await startProvider((request, response) => {
      const { unit, task, turn } = callOf(request);
      // Each fault strikes a streamed call, and a plain one that follows a good reply. The rest is left to chance.
      const strikes = ["t0 first", "t1 second"].includes(`${task} ${turn}`) || chance(unit, turn, request.index) < 0.3;
      return strikes && !isHealed ? fail(request, response) : soundReply(request);
    });
    models[model] = remoteModel(providers.use(provider).url, { model, timeout: 2 });
  }
  const project = projectOf({ models, tasks });
  await markPairs(project, "worked");

  await project.expect(3, "run", "--name", RUN);
  await assertSoundScores(project);
  assert.deepEqual(
    await project.sql(`SELECT model, task, cause, message FROM units
      WHERE (task IN ('t0', 't1') OR status = 'error') AND cause IS DISTINCT FROM 'provider'`),
    [],
  );
  isHealed = true;
  await project.expect(0, "run", "--name", RUN);
  await assertSoundScores(project, tasks * Object.keys(models).length);
  await assertNothingLeft(project);
});

test("credit that runs out stops that provider's units, no others, and all that was paid is in the totals", async () => {
  let credit = 5;
  await using poor = await startProvider((request) => (credit-- > 0 ? soundReply(request) : { status: 402 }));
  await using rich = await startProvider((request) => soundReply(request));
  const models = {
    poor: remoteModel(poor.url, { model: "poor", concurrency: 1, ...PRICED }),
    rich: remoteModel(rich.url, { model: "rich" }),
  };
  const project = projectOf({ models, tasks: 8 });
  await project.expect(3, "run", "--name", RUN);
  assert.deepEqual(await project.sql("SELECT model, status, count(*) AS n FROM units GROUP BY ALL ORDER BY ALL"), [
    { model: "poor", status: "error", n: 3 },
    { model: "poor", status: "pending", n: 3 },
    { model: "poor", status: "scored", n: 2 },
    { model: "rich", status: "scored", n: 8 },
  ]);
  const { stdout } = await project.expect(0, "slice", "--by", "model", "--format", "json");
  assert.partialDeepStrictEqual(JSON.parse(stdout), [
    { model: "rich", scored: 8, error: 0, pending: 0, planned: 8, rank: 1 },
    { model: "poor", scored: 2, error: 3, pending: 3, planned: 8, rank: null },
  ]);

  credit = Infinity;
  await project.expect(0, "run", "--name", RUN);
  await assertSoundScores(project, 16);
  assert.deepEqual(
    await project.sql("SELECT model, sum(cost_usd + abandoned_cost_usd) AS usd FROM units GROUP BY ALL ORDER BY ALL"),
    [
      { model: "poor", usd: poor.usage.input / 1e6 },
      { model: "rich", usd: null },
    ],
  );
});
