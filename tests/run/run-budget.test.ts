/** Runs of many units on a simulated clock, with the real scheduler and budget. spending.long.test.ts has real ones. */
import assert from "node:assert/strict";
import { mock, test } from "node:test";
import { setImmediate as settled } from "node:timers/promises";
import * as fc from "fast-check";
import type { Unit } from "../../src/plan/plan.ts";
import { ROUNDING_USD, sum } from "../../src/run/schedule/expected-costs.ts";
import { RunBudget } from "../../src/run/schedule/run-budget.ts";
import { schedule } from "../../src/run/schedule/scheduler.ts";
import type { UnitState } from "../../src/run/unit-state.ts";
import { type Random, seeded } from "../analysis/simulate.ts";
import { remoteModel } from "../gateway/support.ts";

const TICK_MS = 2000;
const INPUT_USD = 3 / 1e6;
const model = remoteModel("http://127.0.0.1:1/v1", { price: { input: 3, output: 15 } });

const times = <Item>(length: number, make: (index: number) => Item) => Array.from({ length }, (_, at) => make(at));
const growing = (calls: number, stepUsd: number) => times(Math.ceil(calls), (step) => (step + 5) * stepUsd);

/** These cost far more than their first calls suggest, so too many are started. */
const SURPRISING = ["cheap tasks before dear ones", "very long units"];

/** Each gives the costs of one unit's calls. */
const WORKS: Record<string, (random: Random, index: number) => number[]> = {
  "equal calls": () => times(5, () => 1),
  "a conversation that grows": () => growing(25, 0.004),
  "short and long units": (random) => growing(15 * Math.exp(0.6 * random.normal()), 0.004),
  "cheap tasks before dear ones": (_random, index) => times(10, () => (index < 5 ? 0.02 : 0.4)),
  "very long units": () => times(120, () => 0.01),
};

interface Setting {
  harnesses?: number;
  concurrency?: number;
  callMs?: number;
  /** The units that are granted a network, by their numbers. */
  networked?: number[];
}

async function simulate(costs: number[][], limitUsd: number, setting: Setting = {}) {
  const { harnesses = 1, concurrency = Infinity, callMs = TICK_MS, networked = [] } = setting;
  mock.timers.enable({ apis: ["setTimeout", "setInterval"] });
  using _timers = mock.timers;
  const units = costs.map((_, at) => {
    const harness = { name: `${at % harnesses}`, api: "openai-chat" };
    const access = networked.includes(at) ? { network: { public: true } } : undefined;
    return { id: `${at}`, model, harness, task: { id: `${at}`, grading: {}, access } } as Unit;
  });
  const budget = new RunBudget(limitUsd, { units, judges: [] }, new Map<string, UnitState>());
  const callsPaid = new Map<Unit, number>();
  const seen = { spentUsd: 0, finishedUsd: 0, stopped: [] as number[], ms: 0 };
  const call = () => new Promise((resolve) => setTimeout(resolve, callMs));

  const work = async (unit: Unit) => {
    if (!budget.covers(unit)) return;
    const { pay, stopped: signal } = budget.open(unit);
    const own = costs[Number(unit.id)];
    try {
      for (const usd of own.slice(callsPaid.get(unit))) {
        await pay({ model, purpose: "agent", estimatedInput: own[0] / INPUT_USD, signal }, call, () => usd);
        seen.spentUsd += usd;
        callsPaid.set(unit, (callsPaid.get(unit) ?? 0) + 1);
      }
      seen.finishedUsd += sum(own);
    } catch {
      seen.stopped.push(Number(unit.id));
    }
    budget.close(unit, { needs: signal.aborted ? "attempt" : null, hasEvidence: !signal.aborted });
    return signal.aborted ? "again" : undefined;
  };
  let isOver = false;
  const lane = { jobs: units.map((job, order) => ({ job, order })), provider: "", limit: () => Infinity };
  void schedule([lane], { concurrency, gates: [budget] }, work).then(() => (isOver = true));
  for (await settled(); !isOver; await settled()) {
    mock.timers.tick(TICK_MS);
    seen.ms += TICK_MS;
  }
  return seen;
}

for (const [name, workOf] of Object.entries(WORKS)) {
  const random = seeded(1);
  const costs = times(30, (index) => workOf(random, index));
  const totalUsd = sum(costs.flat());

  test(`a limit holds, and most of it goes to units that finish: ${name}`, async () => {
    for (const [share, harnesses] of [
      [0.2, 1],
      [0.6, 4],
    ]) {
      const limitUsd = share * totalUsd;
      const { spentUsd, finishedUsd } = await simulate(costs, limitUsd, { harnesses });
      assert.ok(spentUsd <= limitUsd + ROUNDING_USD, `it spent ${spentUsd} of ${limitUsd}`);
      assert.ok(
        finishedUsd > (SURPRISING.includes(name) ? 0.6 : 0.8) * limitUsd,
        `${finishedUsd} of ${limitUsd} went to units that finished`,
      );
    }
  });

  test(`a limit of twice the cost stops no unit, and adds about one unit's time at most: ${name}`, async () => {
    const [unlimited, limited] = [await simulate(costs, 1e12), await simulate(costs, 2 * totalUsd)];
    assert.deepEqual(limited.stopped, []);
    assert.ok(limited.ms <= 2 * unlimited.ms + 4 * TICK_MS, `it took ${limited.ms} ms, against ${unlimited.ms}`);
  });
}

test("a wide wave under a limit of five times its cost only waits for its first call", async () => {
  const costs = times(12, () => times(20, () => 0.05));
  const { stopped, ms } = await simulate(costs, 60, { callMs: 6000 });
  assert.deepEqual([stopped, ms], [[], 21 * 6000 + TICK_MS]);
});

test("a limit of twice the cost stops no unit, however uneven and slow the calls are", async () => {
  const calls = fc.array(fc.constantFrom(0.001, 0.01, 0.1, 1), { minLength: 1, maxLength: 8 });
  const property = fc.asyncProperty(
    fc.array(calls, { minLength: 2, maxLength: 12 }),
    fc.record({ harnesses: fc.integer({ min: 1, max: 6 }), callMs: fc.constantFrom(TICK_MS, 30_000) }),
    async (costs, setting) => assert.deepEqual((await simulate(costs, 2 * sum(costs.flat()), setting)).stopped, []),
  );
  await fc.assert(property, { seed: 15, numRuns: 100 });
});

test("a limit of $12 finishes two units of $5, and starts no other", async () => {
  const { spentUsd, finishedUsd, stopped } = await simulate(
    times(6, () => times(5, () => 1)),
    12,
  );
  assert.deepEqual([spentUsd, finishedUsd, stopped], [10, 10, []]);
});

test("a shortage stops the newest units, and last those that were granted a network", async () => {
  const costs = times(4, () => times(200, () => 0.01));
  const stoppedWith = async (networked: number[]) => new Set((await simulate(costs, 7, { networked })).stopped);
  assert.ok((await stoppedWith([])).has(3));
  const stopped = await stoppedWith([3]);
  assert.deepEqual([stopped.has(2), stopped.has(3)], [true, false]);
});
