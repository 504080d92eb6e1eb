import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { defaultConcurrency } from "../../src/run/prepare/limits.ts";
import { HostLoad } from "../../src/run/schedule/host-load.ts";
import { toFreeCores, toFreeMemory } from "../../src/run/schedule/relief.ts";
import { ASK_MODEL, FINISH, promptRunner, remoteModel, tasks } from "../support/agents.ts";
import { containersOf } from "../support/containers.ts";
import { Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";
import { markPairs } from "../support/worked-pairs.ts";

const GB = 2 ** 30;

/** Of a host with 4 cores and 20 GB, ten to a second. */
function loadAfter(readings: { threads?: number; freeGb?: number }[]): HostLoad {
  const load = new HostLoad();
  for (const [index, { threads = 0, freeGb = 18 }] of readings.entries()) {
    const memory = { memoryBytes: 20 * GB, freeMemoryBytes: freeGb * GB };
    load.add({ cores: 4, readyThreads: threads, ...memory, diskBytes: 0, freeDiskBytes: 0 }, index * 100);
  }
  return load;
}

const times = <Each>(count: number, each: Each): Each[] => Array(count).fill(each);

test("a host is overloaded by a long queue that lasts, and not by a burst or by full use", () => {
  assert.equal(loadAfter(times(50, { threads: 40 })).isOverloaded, true);
  assert.equal(loadAfter(times(20, { threads: 400 })).isOverloaded, false);
  assert.equal(loadAfter(times(500, { threads: 8 })).isOverloaded, false);
  assert.equal(loadAfter([...times(50, { threads: 40 }), ...times(5, {})]).isOverloaded, false);
});

test("memory is first kept for growth, then freed, and sooner if it is falling fast", () => {
  const settledAt = (freeGb: number) => loadAfter([{}, ...times(50, { freeGb })]);
  const stateOf = ({ hasSpareMemory, missingBytes }: HostLoad) => [hasSpareMemory, Math.round(missingBytes / GB)];
  assert.deepEqual([8, 5, 1].map(settledAt).map(stateOf), [
    [true, 0],
    [false, 0],
    [false, 1],
  ]);
  const falling = loadAfter(Array.from({ length: 21 }, (_, index) => ({ freeGb: 18 - index / 2 })));
  assert.deepEqual(stateOf(falling), [false, 0]);
  assert.deepEqual(stateOf(loadAfter([18, 16, 14, 12, 10, 8].map((freeGb) => ({ freeGb })))), [false, 12]);
  // Other programs hold most of it, and leave enough.
  assert.equal(loadAfter(times(50, { freeGb: 4 })).hasSpareMemory, true);
  const grownSince = settledAt(4);
  assert.equal(grownSince.hasSpareMemory, false);
  grownSince.takeAsIdle();
  assert.equal(grownSince.hasSpareMemory, true);
});

const unitsInFlight = fc.array(
  fc.record({ memoryBytes: fc.nat(1000), busyThreads: fc.nat(2), canContinue: fc.boolean() }),
  { maxLength: 60, size: "max" },
);

test("the units that are stopped free what is missing, with none to spare, and never include the oldest", () => {
  const bytesOf = (units: { memoryBytes: number }[]) => units.reduce((sum, { memoryBytes }) => sum + memoryBytes, 0);
  const property = fc.property(unitsInFlight, fc.integer({ min: 1, max: 20_000 }), (units, missing) => {
    const stopped = toFreeMemory(units, missing);
    assert.ok(!stopped.includes(units[0]));
    assert.ok(bytesOf(stopped) >= Math.min(missing, bytesOf(units.slice(1))));
    assert.ok(bytesOf(stopped.slice(0, -1)) < missing);
  });
  fc.assert(property, { seed: 15 });
});

test("for memory, the newest large unit that can be continued goes first", () => {
  const sizes = { oldest: 900, older: 900, newer: 900, networked: 900, small: 10 };
  const units = Object.entries(sizes).map(([name, memoryBytes]) => {
    return { name, memoryBytes, busyThreads: 0, canContinue: name !== "networked" };
  });
  const names = toFreeMemory(units, Infinity).map(({ name }) => name);
  assert.deepEqual(names, ["newer", "older", "networked", "small"]);
});

test("for processor time, the oldest two busy units for each core go on, as does every unit that waits", () => {
  const property = fc.property(unitsInFlight, fc.integer({ min: 1, max: 8 }), (units, cores) => {
    const stopped = new Set(toFreeCores(units, cores));
    const busy = units.filter(({ busyThreads }) => busyThreads > 0);
    const left = units.filter((unit) => !stopped.has(unit));
    const kept = busy.length > 4 * cores ? busy.slice(0, 2 * cores) : busy;
    assert.deepEqual(
      left,
      units.filter((unit) => unit.busyThreads === 0 || kept.includes(unit)),
    );
  });
  fc.assert(property, { seed: 15 });
});

test("with no flags, units that wait for their model are joined by more, and nothing is left behind", async () => {
  const count = Math.min(defaultConcurrency() + 2, 20);
  const allHaveAsked = Promise.withResolvers<void>();
  await using provider = await startProvider(async ({ index }) => {
    if (index === count - 1) allHaveAsked.resolve();
    await allHaveAsked.promise;
    return "Hello.";
  });
  const project = new Project({
    "models.yaml": { models: { m: remoteModel(provider.url) } },
    ...promptRunner("openai-chat"),
    ...tasks({ t: `${ASK_MODEL} && ${FINISH}` }),
  });
  await markPairs(project, "worked");
  await project.expect(0, "run", "--name", "r", "--repeats", `${count}`);
  assert.deepEqual(await project.sql("SELECT sum(score) AS solved, max(attempt) AS attempts FROM units"), [
    { solved: count, attempts: 1 },
  ]);
  assert.deepEqual(await containersOf(project, "r"), []);
});
