import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { allUnits, datasetOf } from "../../src/analysis/dataset.ts";
import { explain } from "../../src/analysis/explain/explain.ts";
import { chanceOfDrop, type Stratum } from "../../src/analysis/statistics/permutation.ts";
import { runOf } from "./simulate.ts";

const flips = (down: number, up: number): Stratum[] => [
  ...Array(down).fill({ before: [1], after: [0] }),
  ...Array(up).fill({ before: [0], after: [1] }),
];

test("the chance of a drop is the sign test's mid-p for single runs, and counts every repeat", () => {
  assert.equal(chanceOfDrop(flips(4, 0)), 1 / 32);
  assert.equal(chanceOfDrop(flips(3, 1)), 3 / 16);
  assert.ok(Math.abs(chanceOfDrop([{ before: [1, 1, 1], after: [0, 0, 0] }]) - 1 / 40) < 1e-12);
  assert.ok(Math.abs(chanceOfDrop(flips(60, 40)) - 0.023) < 0.001);
});

test("the chances of a drop and of a rise add up to one", async () => {
  const scores = fc.array(fc.constantFrom(0, 0.5, 1), { minLength: 1, maxLength: 4 });
  await fc.assert(
    fc.property(fc.array(fc.record({ before: scores, after: scores }), { maxLength: 30 }), (others) => {
      const strata = [...flips(1, 0), ...others];
      const reversed = strata.map(({ before, after }) => ({ before: after, after: before }));
      assert.ok(Math.abs(chanceOfDrop(strata) + chanceOfDrop(reversed) - 1) < 1e-9);
    }),
    { seed: 1 },
  );
});

test("explain leaves out a model that barely ran and the tasks with gaps, and says so", () => {
  const dataset = datasetOf([
    runOf({ models: ["a", "b", "pilot"], tasks: 10 }, ({ model, task }) => {
      if (model === "pilot") return task < 3 ? 1 : "pending";
      return model === "a" && task === 9 ? "error" : Number(model === "a");
    }),
  ]);
  const { leftOut, variation } = explain(dataset, allUnits(dataset));
  assert.deepEqual(leftOut, { models: ["pilot"], harnesses: [], tasks: ["t9"] });
  assert.deepEqual(
    variation.map(({ source, share }) => `${source} ${share.toFixed(3)}`),
    ["model 1.000", "task 0.000", "remainder 0.000"],
  );
});
