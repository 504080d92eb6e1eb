import assert from "node:assert/strict";
import { describe, test } from "node:test";
import * as fc from "fast-check";
import { type Baseline, compare } from "../../src/analysis/compare/compare.ts";
import { gate } from "../../src/analysis/compare/gate.ts";
import { runOf, seeded, shareOf } from "./simulate.ts";

function gated(baseline: Baseline, candidate: Baseline, regressions: "warn" | "fail" = "fail") {
  const comparison = compare(baseline, candidate);
  return { ...gate(candidate, { regressions, floors: [] }, comparison), ...comparison };
}

/** Each task's chance of passing: 7 in 10 are reliable, and the rest toss a coin or are out of reach. */
const mixed = (task: number) =>
  [0.97, 0.97, 0.5, 0.97, 0.97, 0.03, 0.97, 0.97, task % 20 < 10 ? 0.5 : 0.03, 0.97][task % 10];

describe("a gate that could not have failed", () => {
  const three = (score: number) => runOf({ tasks: 3 }, () => score);

  test("is undecided if scores dropped, and otherwise passes with the whole score at stake", () => {
    assert.equal(gated(three(1), three(0)).verdict, "undecided");
    assert.equal(gated(three(1), three(0.9)).verdict, "undecided");
    const { verdict, missedDrop } = gated(three(0.8), three(0.8));
    assert.deepEqual([verdict, missedDrop.toFixed(3)], ["passed", "0.800"]);
  });

  test("warns where regressions only warn, and waits for units that are unfinished", () => {
    const { verdict, findings } = gated(three(1), three(0), "warn");
    assert.deepEqual([verdict, findings[1].result], ["passed", "warn"]);
    const unfinished = runOf({ tasks: 3 }, ({ task }) => (task === 0 ? "pending" : 0));
    assert.equal(gated(three(1), unfinished).verdict, "incomplete");
  });

  test("is undecided on a large set of which the baseline solves too little, and for one pair of a small set", () => {
    const solving = (count: number) => runOf({ tasks: 40 }, ({ task }) => Number(task < count));
    assert.equal(gated(solving(3), solving(0)).verdict, "undecided");
    const pairs = (dead: string) => runOf({ tasks: 4, models: ["a", "b"] }, ({ model }) => Number(model !== dead));
    assert.equal(gated(pairs(""), pairs("b")).verdict, "undecided");
  });

  test("never passes a dead agent, and names repeats on which it fails and no outcome is undecided", () => {
    const scores = fc.array(fc.constantFrom(0, 0, 0.25, 1, 1), { minLength: 7, maxLength: 30 });
    const shapes = fc.record({
      tasks: fc.integer({ min: 1, max: 6 }),
      repeats: fc.integer({ min: 1, max: 3 }),
      models: fc.subarray(["a", "b", "c"], { minLength: 1 }),
    });
    let undecided = 0;
    fc.assert(
      fc.property(shapes, scores, scores, (shape, before, after) => {
        const run = (values: number[], repeats: number) => {
          let next = 0;
          return runOf({ ...shape, repeats }, () => values[next++ % values.length]);
        };
        const baseline = run(before, shape.repeats);
        fc.pre(baseline.units.some(({ values }) => values.score > 0));
        assert.notEqual(gated(baseline, run([0], 1)).verdict, "passed");

        const { verdict, repeatsToSettle } = gated(baseline, run(after, 1));
        if (verdict !== "undecided") return;
        undecided++;
        assert.equal(gated(baseline, run([0], Number(repeatsToSettle))).verdict, "failed");
        assert.notEqual(gated(baseline, run(after, Number(repeatsToSettle))).verdict, "undecided");
      }),
      { seed: 1, numRuns: 150 },
    );
    assert.ok(undecided >= 30, `only ${undecided} were undecided`);
  });

  test("asks for enough repeats to confirm the one task that broke", () => {
    const broken = (repeats: number) => runOf({ tasks: 3, repeats }, ({ task }) => Number(task > 0));
    assert.equal(gated(three(1), broken(Number(gated(three(1), broken(1)).repeatsToSettle))).verdict, "failed");
  });

  test("once settled, has failed at most 5% of unchanged candidates", (context) => {
    const { flip } = seeded(4);
    for (const chance of [0.2, 0.5, 0.8]) {
      const run = (repeats: number) => runOf({ tasks: 3, repeats }, () => flip(chance));
      const rate = shareOf(1000, () => {
        const baseline = run(1);
        const first = gated(baseline, run(1));
        return (first.repeatsToSettle ? gated(baseline, run(first.repeatsToSettle)) : first).verdict !== "passed";
      });
      context.diagnostic(`at ${chance}: ${rate}`);
      assert.ok(rate <= 0.05, `at ${chance}: ${rate}`);
    }
  });
});

describe("an unchanged candidate passes 19 times in 20", () => {
  const weakLast = (task: number, model: string) => (model === "c" ? 0.05 : mixed(task));
  for (const [name, chanceOf, shape] of [
    ["mostly reliable tasks", mixed, {}],
    ["20 tasks", mixed, { tasks: 20 }],
    ["tasks that all toss a coin", () => 0.5, {}],
    ["an agent that solves one task in five", () => 0.2, {}],
    ["three repeats", mixed, { repeats: 3 }],
    ["four models", mixed, { models: ["a", "b", "c", "d"] }],
    ["three models, of which one solves next to nothing", weakLast, { models: ["a", "b", "c"] }],
  ] as [string, (task: number, model: string) => number, object][]) {
    test(`with ${name}`, (context) => {
      const { flip } = seeded(7);
      const run = () => runOf({ tasks: 40, ...shape }, ({ task, model }) => flip(chanceOf(task, model)));
      const rate = shareOf(1000, () => gated(run(), run()).verdict === "passed");
      context.diagnostic(`passed ${rate}`);
      assert.ok(rate >= 0.95, `passed ${rate}`);
    });
  }
});

describe("8 broken tasks of 40 fail the gate four times in five", () => {
  for (const [name, chanceOf, repeats] of [
    ["mostly reliable tasks", (task: number) => (task < 28 ? 0.97 : task < 34 ? 0.5 : 0.03), 1],
    ["tasks that each fail one time in five, repeated three times", () => 0.8, 3],
  ] as const) {
    test(`with ${name}`, (context) => {
      const { flip } = seeded(7);
      const run = (lost: number) =>
        runOf({ tasks: 40, repeats }, ({ task }) => (task < lost ? 0 : flip(chanceOf(task))));
      const rate = shareOf(2000, () => gated(run(0), run(8)).verdict === "failed");
      context.diagnostic(`failed ${rate}`);
      assert.ok(rate >= 0.8, `failed ${rate}`);
    });
  }
});

describe("the drop that a pass could have missed is caught four times in five, and a third of it is not", () => {
  for (const [name, chanceOf, tasks, before, after, more] of [
    ["5 steady tasks", () => 1, 5, 1, 1, {}],
    ["40 steady tasks, three repeats", () => 1, 40, 3, 3, {}],
    ["40 mostly reliable tasks", mixed, 40, 1, 1, {}],
    ["20 tasks, against a baseline of one repeat", mixed, 20, 1, 3, {}],
    ["40 tasks that toss a coin, three repeats", () => 0.5, 40, 3, 3, {}],
    ["partial credit", () => 0.7, 70, 1, 1, { checks: 4 }],
    ["one of three models", mixed, 40, 1, 1, { models: ["a", "b", "c"] }],
  ] as [string, (task: number) => number, number, number, number, { checks?: number; models?: string[] }][]) {
    test(`with ${name}`, (context) => {
      const { flip } = seeded(9);
      const { checks = 1, models = ["a"] } = more;
      const draw = (task: number) => shareOf(checks, () => flip(chanceOf(task)) === 1);
      const mean = Array.from({ length: tasks }, (_, task) => chanceOf(task)).reduce((a, b) => a + b) / tasks;
      const run = (repeats: number, isLost = (_task: number) => 0) =>
        runOf({ tasks, repeats, models }, ({ task, model }) => (model === "a" && isLost(task) ? 0 : draw(task)));
      const stated = Array.from({ length: 250 }, () => gated(run(before), run(after)))
        .filter(({ verdict }) => verdict === "passed")
        .map(({ pairs }) => Number(pairs.find(({ pair }) => pair === "a × h")?.missedDrop));
      const caught = (loss: (share: number) => (task: number) => number) =>
        stated.filter((drop) => gated(run(before), run(after, loss(drop / mean))).verdict === "failed").length /
        stated.length;

      const ofTasks = caught((share) => {
        const broken = Array.from({ length: tasks }, () => flip(share));
        return (task) => broken[task];
      });
      const ofUnits = caught((share) => () => flip(share));
      const ofThird = caught((share) => () => flip(share / 3));
      const rates = `whole tasks ${ofTasks.toFixed(2)}, units ${ofUnits.toFixed(2)}, a third ${ofThird.toFixed(2)}`;
      context.diagnostic(rates);
      assert.ok(ofTasks >= 0.8 && ofUnits >= 0.8 && ofThird < 0.5, rates);
    });
  }
});
