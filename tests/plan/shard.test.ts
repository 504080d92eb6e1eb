import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { unitId } from "../../src/plan/plan.ts";
import { parseShard, unitsInShards } from "../../src/plan/shard.ts";

function unitsOf(tasks: string[], pairs: number, repeats: number) {
  const upTo = (length: number) => Array.from({ length }, (_, index) => index + 1);
  return tasks.flatMap((task) =>
    upTo(repeats).flatMap((repeat) =>
      upTo(pairs).map((pair) => ({ unit: unitId(`m${pair}`, "h", task, repeat), harness: "h", task, repeat, pair })),
    ),
  );
}

const split = (units: ReturnType<typeof unitsOf>, count: number) =>
  Array.from({ length: count }, (_, index) => unitsInShards(units, [{ index: index + 1, count }]));

const spread = (sizes: number[]) => Math.max(...sizes) - Math.min(...sizes);

test("shards hold each unit once, evenly for each pair too, whatever the order of the plan", async () => {
  const plans = fc
    .tuple(
      fc.uniqueArray(fc.string({ unit: "grapheme" }), { minLength: 1 }),
      fc.integer({ min: 1, max: 6 }),
      fc.integer({ min: 1, max: 4 }),
    )
    .map((sizes) => unitsOf(...sizes))
    .chain((units) => fc.tuple(fc.constant(units), fc.shuffledSubarray(units, { minLength: units.length })));
  await fc.assert(
    fc.property(plans, fc.integer({ min: 1, max: 12 }), ([units, shuffled], count) => {
      const shards = split(units, count);
      assert.deepEqual(shards.flatMap((shard) => [...shard]).sort(), units.map(({ unit }) => unit).sort());
      assert.ok(spread(shards.map(({ size }) => size)) <= 1);
      assert.deepEqual(split(shuffled, count), shards);
      const firstPair = units.filter(({ pair }) => pair === 1);
      assert.ok(spread(shards.map((shard) => firstPair.filter(({ unit }) => shard.has(unit)).length)) <= 3);
    }),
    { seed: 8 },
  );
});

test("the split never changes, since shards may run on different versions", () => {
  const units = unitsOf(["a", "b", "c", "d", "e"], 2, 1);
  const named = split(units, 3).map((shard) =>
    units
      .filter(({ unit }) => shard.has(unit))
      .map(({ task, pair }) => task + pair)
      .join(" "),
  );
  assert.deepEqual(named, ["b1 b2 e1 e2", "a1 a2 d2", "c1 c2 d1"]);
});

test("a shard is I/N, counted from 1", () => {
  assert.deepEqual(parseShard(" 02 / 10"), { index: 2, count: 10 });
  for (const text of ["0/4", "5/4", "1/0", "1", "1/2/3", "-1/2", "1.5/2", "/"]) {
    assert.throws(() => parseShard(text), /give I\/N with I from 1 to N/);
  }
});
