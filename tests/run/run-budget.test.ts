/** Runs of many units on a simulated clock, with the real scheduler and budget. spending.test.ts has real ones. */
import assert from "node:assert/strict";
import { mock, test } from "node:test";
import { setImmediate as settled } from "node:timers/promises";
import type { Unit } from "../../src/plan/plan.ts";
import { ROUNDING_USD, sum } from "../../src/run/schedule/expected-costs.ts";
import { RunBudget } from "../../src/run/schedule/run-budget.ts";
import { schedule } from "../../src/run/schedule/scheduler.ts";
import type { UnitState } from "../../src/run/unit-state.ts";
import { type Random, seeded } from "../analysis/simulate.ts";
import { remoteModel } from "../gateway/support.ts";

const CALL_MS = 2000;
const INPUT_USD = 3 / 1e6;
const model = remoteModel("http://127.0.0.1:1/v1", { price: { input: 3, output: 15 } });

const times = <Item>(length: number, make: (index: number) => Item) => Array.from({ length }, (_, at) => make(at));
const growing = (calls: number, stepUsd: number) => times(Math.ceil(calls), (step) => (step + 5) * stepUsd);

/** Each gives the costs of one unit's calls. */
const WORKS: Record<string, (random: Random, index: number) => number[]> = {
  "equal calls": () => times(5, () => 1),
  "a conversation that grows": () => growing(25, 0.004),
  "short and long units": (random) => growing(15 * Math.exp(0.6 * random.normal()), 0.004),
  "cheap tasks before dear ones": (_random, index) => times(10, () => (index < 5 ? 0.02 : 0.4)),
};

async function simulate(costs: number[][], limitUsd: number, harnesses = 1) {
  mock.timers.enable({ apis: ["setTimeout", "setInterval"] });
  using _timers = mock.timers;
  const units = costs.map((_, at) => {
    const harness = { name: `${at % harnesses}`, api: "openai-chat" };
    return { id: `${at}`, model, harness, task: { id: `${at}`, grading: {} } } as Unit;
  });
  const budget = new RunBudget(limitUsd, { units, judges: [] }, new Map<string, UnitState>());
  const callsPaid = new Map<Unit, number>();
  const seen = { spentUsd: 0, finishedUsd: 0, stops: 0, ms: 0 };
  const call = () => new Promise((resolve) => setTimeout(resolve, CALL_MS));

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
      seen.stops++;
    }
    budget.close(unit, { needs: signal.aborted ? "attempt" : null, hasEvidence: !signal.aborted });
    return signal.aborted ? "again" : undefined;
  };
  let isOver = false;
  const lane = { jobs: units.map((job, order) => ({ job, order })), provider: "", limit: () => Infinity };
  void schedule([lane], { concurrency: 30, gates: [budget] }, work).then(() => (isOver = true));
  for (await settled(); !isOver; await settled()) {
    mock.timers.tick(CALL_MS);
    seen.ms += CALL_MS;
  }
  return seen;
}

for (const [name, workOf] of Object.entries(WORKS)) {
  const random = seeded(1);
  const costs = times(60, (index) => workOf(random, index));
  const totalUsd = sum(costs.flat());

  test(`a limit holds, and most of it goes to units that finish: ${name}`, async () => {
    for (const [share, harnesses] of [
      [0.2, 1],
      [0.6, 4],
    ]) {
      const limitUsd = share * totalUsd;
      const { spentUsd, finishedUsd } = await simulate(costs, limitUsd, harnesses);
      assert.ok(spentUsd <= limitUsd + ROUNDING_USD, `it spent ${spentUsd} of ${limitUsd}`);
      assert.ok(finishedUsd > 0.8 * limitUsd, `${finishedUsd} of ${limitUsd} went to units that finished`);
    }
  });

  test(`a limit of five times the cost stops no unit, and adds only the time of the first calls: ${name}`, async () => {
    const [unlimited, limited] = [await simulate(costs, 1e12), await simulate(costs, 5 * totalUsd)];
    assert.equal(limited.stops, 0);
    assert.ok(limited.ms <= unlimited.ms + 2 * CALL_MS, `it took ${limited.ms} ms, against ${unlimited.ms}`);
  });
}
