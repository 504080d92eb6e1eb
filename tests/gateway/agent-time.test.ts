/** What agents are charged for calls that pass through a provider's real limits, on a simulated clock. */
import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { setImmediate as settled } from "node:timers/promises";
import { AgentClock } from "../../src/gateway/calls/agent-clock.ts";
import { CallFailure } from "../../src/gateway/calls/call-failure.ts";
import { Limits } from "../../src/gateway/providers/limits.ts";
import { awakeMs } from "../../src/support/clock.ts";
import { remoteModel } from "./support.ts";

const TICK_MS = 10;
let now = 0;

function providerWith(context: TestContext, entry: object = {}) {
  context.mock.timers.enable({ apis: ["setTimeout"] });
  context.mock.method(performance, "now", () => now);
  const limits = new Limits([remoteModel("http://127.0.0.1:1/v1", entry)]);
  const send = <Result>(clock: AgentClock, serve: () => Promise<Result>) => {
    const measured = { model: "m", outputTokens: () => 10 };
    return limits.run(10, { clock, measured, signal: new AbortController().signal }, serve);
  };
  const call = (clock: AgentClock, providerMs: number) =>
    clock.chargeFor(
      send(clock, () => new Promise((resolve) => setTimeout(resolve, providerMs)).then(() => ({ providerMs }))),
    );
  const passTime = async (...calls: Promise<unknown>[]) => {
    let isOver = false;
    const all = Promise.all(calls).finally(() => (isOver = true));
    for (await settled(); !isOver; await settled()) {
      now += TICK_MS;
      awakeMs();
      context.mock.timers.tick(TICK_MS);
    }
    await all;
  };
  return { capacity: limits.open.capacity, send, call, passTime };
}

const pausesOf = (clocks: AgentClock[]) => clocks.map(({ waitedMs }) => waitedMs);

test("calls beyond a limit that 429s taught are charged in full", async (context) => {
  const { capacity, send, call, passTime } = providerWith(context);
  const refuse = () => Promise.reject(new CallFailure("throttled", 429, "Too many requests"));
  for (let refusals = 0; refusals < 3; refusals++) await assert.rejects(send(new AgentClock(), refuse));
  while (capacity.limit === capacity.slots) await passTime(call(new AgentClock(), 200));
  assert.deepEqual([capacity.slots, capacity.limit], [1, 2]);
  const clocks = [new AgentClock(), new AgentClock()];
  await passTime(...clocks.map((clock) => call(clock, 200)));
  assert.deepEqual(
    [clocks.map(({ elapsedMs }) => elapsedMs), pausesOf(clocks)],
    [
      [200, 200],
      [0, 0],
    ],
  );
});

test("a call that is open when a limit is found keeps its time", async (context) => {
  const { capacity, call, passTime } = providerWith(context);
  const clock = new AgentClock();
  const long = call(clock, 1000);
  await passTime(call(new AgentClock(), 500), call(new AgentClock(), 500));
  capacity.slowedBy(3);
  await passTime(long, call(new AgentClock(), 100));
  assert.deepEqual([capacity.slots, clock.elapsedMs, clock.waitedMs], [1, 1000, 0]);
});

for (const lengths of [
  [1000, 100],
  [100, 1000],
  [200, 200],
]) {
  test(`an agent's parallel calls of ${lengths.join(" and ")} ms cost it the longer, though one had to wait`, async (context) => {
    const { call, passTime } = providerWith(context, { concurrency: 1 });
    const clock = new AgentClock();
    const longest = Math.max(...lengths);
    using deadline = clock.deadline(longest);
    await passTime(call(new AgentClock(), 500), ...lengths.map((ms) => call(clock, ms)));
    assert.deepEqual([clock.elapsedMs, deadline.expired.aborted], [longest, true]);
    await passTime(call(clock, 100));
    assert.equal(clock.elapsedMs, longest + 100);
  });
}
