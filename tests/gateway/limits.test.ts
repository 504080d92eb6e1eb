import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { AgentClock } from "../../src/gateway/calls/agent-clock.ts";
import { Gateway } from "../../src/gateway/gateway.ts";
import { awakeMs, Deadline } from "../../src/support/clock.ts";
import { startProvider } from "../support/provider.ts";
import { ASK, accountInto, functionTool, openUnit, remoteModel, TASK_PROMPT, type Unit, unitWith } from "./support.ts";

const WORK = { ...ASK, tools: [functionTool("bash")] };
const TITLE = { messages: [{ role: "user", content: "Generate a title for this conversation." }] };
const statusOf = async (unit: Unit, body: object = WORK) => (await unit.post("/v1/chat/completions", body)).status;

for (const [budget, limit] of [
  [{ steps: 2 }, "2 steps"],
  [{ tokens: 200 }, "200 tokens"],
  [{ costUsd: 0.15 }, "$0.15"],
] as const) {
  test(`a budget of ${limit} stops the agent at its next call, not before`, async () => {
    const price = { input: 1000, output: 1000 };
    await using unit = await unitWith(
      () => ({ text: "Hi", usage: { input: 90, output: 10 } }),
      { price },
      { task: { budget } },
    );
    assert.deepEqual([await statusOf(unit), await statusOf(unit), unit.session.stopped.aborted], [200, 200, false]);
    assert.deepEqual([await statusOf(unit), unit.session.stopped.aborted], [400, true]);
    const { budgetSpent, failedCall } = await unit.session.close();
    assert.deepEqual([budgetSpent, failedCall], [`The budget of ${limit} is spent.`, undefined]);
    assert.equal(unit.provider.requests.length, 2);
  });
}

test("titles are not steps, and parallel calls cannot overrun the steps", async () => {
  await using unit = await unitWith(() => sleep(50, "Hi"), {}, { task: { budget: { steps: 2 } } });
  assert.equal(await statusOf(unit, TITLE), 200);
  assert.deepEqual((await Promise.all([1, 2, 3].map(() => statusOf(unit)))).sort(), [200, 200, 400]);
});

test("a token budget holds on a provider that reports no usage, and the usage stays unknown", async () => {
  const price = { input: 1, output: 1 };
  await using unit = await unitWith(
    () => ({ text: "Hi", usage: null }),
    { price },
    { task: { budget: { tokens: 10 } } },
  );
  assert.deepEqual([await statusOf(unit), await statusOf(unit)], [200, 400]);
  assert.partialDeepStrictEqual((await unit.session.close()).traffic.usage, { inputTokens: null, costUsd: null });
});

test("the run's budget is spent by estimate on a provider that reports no usage", async () => {
  const paid: number[] = [];
  const runBudget = accountInto(paid);
  const price = { input: 1e6, output: 1e6 };
  await using unit = await unitWith(() => ({ text: "Hi", usage: null }), { price }, { runBudget });
  await statusOf(unit, ASK);
  await unit.session.close();
  assert.deepEqual(paid, [Math.ceil(TASK_PROMPT.length / 4) + 1]);
});

test("past the soft budget, the model is told to finish", async () => {
  await using unit = await unitWith(() => "Hi", {}, { task: { budget: { softSteps: 1, steps: 3 } } });
  await statusOf(unit);
  await statusOf(unit);
  assert.deepEqual(
    unit.provider.requests.map(({ body }) => body.messages.map(({ content }) => content)),
    [[TASK_PROMPT], [`${TASK_PROMPT}\n\nYou have used 1 of your 3 steps. Finish the task and give your final answer.`]],
  );
});

test("a provider's concurrency holds across units, and a stuck provider holds up no other", async () => {
  const release = Promise.withResolvers<string>();
  await using slow = await startProvider(() => release.promise);
  await using quick = await startProvider();
  const [limited, sibling, other] = [
    remoteModel(slow.url, { concurrency: 2 }, "a"),
    remoteModel(slow.url, {}, "b"),
    remoteModel(quick.url),
  ];
  await using gateway = new Gateway([limited, sibling, other]);
  await using first = await openUnit(gateway, limited);
  await using second = await openUnit(gateway, sibling);
  await using third = await openUnit(gateway, other);

  const calls = [statusOf(first), statusOf(first)];
  while (slow.requests.length < 2) await sleep(5);
  calls.push(statusOf(second));
  while (second.session.clock.waitedMs < 50) await sleep(5);
  assert.deepEqual([await statusOf(third), slow.requests.length, third.session.clock.waitedMs], [200, 2, 0]);
  release.resolve("Hi");
  assert.deepEqual(await Promise.all(calls), [200, 200, 200]);
});

for (const limit of [{ requests_per_minute: 1 }, { tokens_per_minute: 1000 }]) {
  test(`${Object.keys(limit)} holds a call back, on the provider's time`, async () => {
    await using unit = await unitWith(() => ({ text: "Hi", usage: { input: 900, output: 100 } }), limit);
    await statusOf(unit);
    const held = assert.rejects(statusOf(unit));
    while (unit.session.clock.waitedMs < 100) await sleep(5);
    await unit.session.close();
    await held;
    assert.equal(unit.provider.requests.length, 1);
  });
}

test("one unit's 429 holds back the provider's other units", async () => {
  await using unit = await unitWith(() => ({ status: 429, headers: { "retry-after": "60" } }));
  await statusOf(unit);
  await using other = await openUnit(unit.gateway, unit.model);
  const held = assert.rejects(statusOf(other));
  while (other.session.clock.waitedMs < 100) await sleep(5);
  await other.session.close();
  await held;
  assert.equal(unit.provider.requests.length, 1);
});

test("overlapping waits count once", async (context) => {
  let now = 1000;
  context.mock.method(performance, "now", () => now);
  const clock = new AgentClock();
  const over = Promise.withResolvers<void>();
  const waits = [clock.pauseFor(over.promise, 900), clock.pauseFor(over.promise)];
  now = 1400;
  assert.equal(clock.waitedMs, 500);
  over.resolve();
  await Promise.all(waits);
  now = 2000;
  await clock.pauseFor(over.promise, 0);
  assert.equal(clock.waitedMs, 1100);
});

test("a step's clock leaves out its own waits and the runner's stalls, and not those of earlier steps", (context) => {
  let [now, waitedMs] = [Math.round(performance.now()), 50_000];
  context.mock.method(performance, "now", () => now);
  using clock = new Deadline(10_000, () => waitedMs);
  now += 1500;
  waitedMs += 1000;
  assert.equal(Math.round(clock.elapsedMs), 500);
  now += 2500;
  assert.equal(Math.round(clock.elapsedMs), 500);
});

test("a harness that gives up on a call long held by the limits is not to blame", async (context) => {
  const now = performance.now.bind(performance);
  let skippedMs = 0;
  context.mock.method(performance, "now", () => now() + skippedMs);
  for (const heldMs of [0, 30_000]) {
    await using unit = await unitWith(() => "Hi", { requests_per_minute: 1 });
    await statusOf(unit);
    const held = assert.rejects(statusOf(unit));
    while (unit.session.clock.waitedMs === 0) await sleep(5);
    // In steps, since one leap would look like a runner that stood still.
    for (const end = skippedMs + heldMs; skippedMs < end; awakeMs()) skippedMs += 1000;
    const { failedCall } = await unit.session.close();
    assert.equal(failedCall?.message.includes("its limits held a call"), heldMs > 0 || undefined);
    await held;
  }
});
