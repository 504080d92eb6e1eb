import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { batching, ELASTIC, refusingOver, simulate, WORKLOADS, type World, withSlots } from "./simulated-provider.ts";

const { steady } = WORKLOADS;
const seeds = fc.integer({ min: 1, max: 1e6 });
const often = (numRuns: number) => ({ seed: 15, numRuns });

type Seen = ReturnType<typeof simulate>;

/** When nearly all calls had been answered. The very last depends on which unit drew the longest reply. */
const timeOf = ({ calls }: Seen) => calls[Math.floor(calls.length * 0.95)].at;

function meanLoad({ calls }: Seen, from: number, to: number): number {
  const part = calls.slice(from * calls.length, to * calls.length);
  return part.reduce((sum, { load }) => sum + load, 0) / part.length;
}

function assertAsQuick(world: World, concurrency: number): Seen {
  const seen = simulate(world);
  const ratio = timeOf(seen) / timeOf(simulate({ ...world, concurrency }));
  assert.ok(ratio < 1.3, `it took ${ratio} times as long as ${concurrency} units at once`);
  return seen;
}

for (const [name, workload] of Object.entries(WORKLOADS)) {
  test(`a provider that keeps its pace gets all that the host can start: ${name}`, async () => {
    const property = fc.property(seeds, (seed) => void assertAsQuick({ server: ELASTIC, workload, seed }, 96));
    await fc.assert(property, often(workload.length > 1 ? 5 : 1));
  });
}

test("slow calls, a runner short of CPU, and a provider that slows for everyone are no reason to hold back", () => {
  const world = { server: ELASTIC, seed: 1 };
  assertAsQuick({ ...world, workload: () => ({ ms: 30_000 }) }, 96);
  assertAsQuick({ ...world, workload: () => ({ ms: 100 }), lagMs: (units) => 50 * units }, 96);
  assertAsQuick({ ...world, workload: ({ now }) => ({ ms: now > 20_000 ? 6000 : 2000 }), steps: 20 }, 96);
});

test("a provider that was no quicker while the first units started is not tried at a lower load", () => {
  for (const startMs of [150, 300, 500]) {
    const world = { server: ELASTIC, workload: steady, seed: 1, units: 300, startMs };
    assert.equal(timeOf(simulate(world)), timeOf(simulate({ ...world, concurrency: 300 })), `${startMs} ms a start`);
  }
});

test("a server with a queue is kept busy with a short one, whatever its slots and the calls' sizes", async () => {
  const workloads = [steady, WORKLOADS["growing prompts"], WORKLOADS["reasoning that grows with each step"]];
  const property = fc.property(
    fc.constantFrom(1, 2, 4, 7, 16),
    fc.constantFrom(...workloads),
    seeds,
    (slots, workload, seed) => {
      const seen = assertAsQuick({ server: withSlots(() => slots), workload, seed, units: 70 + 8 * slots }, 3 * slots);
      assert.ok(meanLoad(seen, 0.5, 0.9) < 2 * slots + 1, `it had ${meanLoad(seen, 0.5, 0.9)} calls at once`);
      assert.ok(seen.mostUnits < 45 + 4 * slots, `it had ${seen.mostUnits} units at once`);
    },
  );
  await fc.assert(property, often(8));
});

test("a server that slows every stream for each new one gets few", () => {
  const world = { server: batching(4), workload: steady, seed: 1, units: 150 };
  assert.ok(meanLoad(assertAsQuick(world, 12), 0.5, 0.9) < 16);
});

test("a crowd is found though it has been there from the start", () => {
  const world = { server: batching(1), workload: () => ({ ms: 5000 }), seed: 1, units: 10, steps: 50 };
  assert.ok(meanLoad(simulate(world), 0.7, 0.9) < 3);
});

test("a provider that refuses calls beyond a number gets that many, and is seldom asked for more", () => {
  for (const most of [1, 4, 20]) {
    const seen = assertAsQuick({ server: refusingOver(most), workload: steady, seed: 1 }, most);
    assert.ok(seen.refusals < seen.calls.length / 10, `${seen.refusals} calls were refused`);
  }
});

test("a provider gets fewer calls when it loses its slots, and more again when it recovers", () => {
  const [lostAt, backAt] = [20_000, 280_000];
  const server = withSlots((now) => (now > lostAt && now < backAt ? 8 : 1000));
  const { calls } = simulate({ server, workload: steady, seed: 1, units: 550 });
  const mostBetween = (from: number, to: number) =>
    Math.max(...calls.filter(({ at }) => at > from && at < to).map(({ load }) => load));
  assert.ok(mostBetween(0, lostAt) > 50);
  assert.ok(mostBetween(backAt - 30_000, backAt) < 25);
  assert.ok(mostBetween(backAt, backAt + 60_000) > 50);
});
