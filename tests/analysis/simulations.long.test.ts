import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { compare } from "../../src/analysis/compare/compare.ts";
import { allUnits, datasetOf } from "../../src/analysis/dataset.ts";
import { explain } from "../../src/analysis/explain/explain.ts";
import { slice } from "../../src/analysis/slice.ts";
import type { Estimate } from "../../src/analysis/statistics/intervals.ts";
import { type Random, runOf, seeded, shareOf } from "./simulate.ts";

function covers(estimate: Estimate | null | undefined, truth: number): boolean {
  return estimate?.low != null && estimate.high !== null && estimate.low <= truth && truth <= estimate.high;
}

describe("95% intervals cover the truth 93 to 97% of the time", () => {
  /** Each draws a task, which then draws its repeats. */
  type World = [measure: string, truth: number, task: (random: Random) => () => number | Record<string, number>];
  const passing =
    (power: number) =>
    ({ uniform, flip }: Random) => {
      const chance = uniform() ** power;
      return () => flip(chance);
    };
  const worlds: Record<string, World> = {
    "passes and fails": ["score", 2 / 3, passing(1 / 2)],
    "nearly all passes": ["score", 0.9, passing(1 / 9)],
    "repeats that always agree": [
      "score",
      0.6,
      ({ flip }) => {
        const score = flip(0.6);
        return () => score;
      },
    ],
    "partial credit": [
      "score",
      7 / 12,
      ({ uniform }) => {
        const level = Math.sqrt(uniform());
        return () => (level + uniform()) / 2;
      },
    ],
    "long-tailed costs": [
      "cost_usd",
      Math.exp(0.25),
      ({ normal }) => {
        const level = normal() / 2;
        return () => ({ score: 1, cost_usd: Math.exp(level + normal() / 2) });
      },
    ],
  };
  const check = (name: string, [measure, truth, taskOf]: World, tasks: number, repeats: number) =>
    test(`${name}: ${tasks} tasks, ${repeats} repeats`, (context) => {
      const random = seeded(tasks + repeats);
      const coverage = shareOf(2000, () => {
        const draws = Array.from({ length: tasks }, () => taskOf(random));
        const dataset = datasetOf([runOf({ tasks, repeats }, ({ task }) => draws[task]())]);
        return covers(slice(dataset, { by: [], measures: [measure] }).rows[0].estimates[0], truth);
      });
      context.diagnostic(`covered ${coverage}`);
      assert.ok(coverage >= 0.93 && coverage <= 0.97, `covered ${coverage}`);
    });
  for (const [name, world] of Object.entries(worlds)) {
    check(name, world, 150, 1);
    check(name, world, 40, 1);
    check(name, world, 30, 5);
  }
  check("pass@2", ["pass@2", 2 / 3, passing(1)], 40, 4);
  check("pass^2", ["pass^2", 1 / 3, passing(1)], 40, 4);

  for (const repeats of [1, 3]) {
    test(`the difference between two runs: 40 tasks, ${repeats} repeats`, (context) => {
      const { uniform, flip } = seeded(repeats);
      const coverage = shareOf(1500, () => {
        const chances = Array.from({ length: 40 }, uniform);
        const run = (factor: number) => runOf({ tasks: 40, repeats }, ({ task }) => flip(chances[task] * factor));
        return covers(compare(run(1), run(0.8)).pairs[0].score, -0.1);
      });
      context.diagnostic(`covered ${coverage}`);
      assert.ok(coverage >= 0.93 && coverage <= 0.97, `covered ${coverage}`);
    });
  }
});

describe("explain", () => {
  const models = { a: 0.1, b: 0, c: -0.1 };
  const harnesses = { x: 0.05, y: -0.05 };
  const shape = {
    models: Object.keys(models),
    harnesses: Object.keys(harnesses),
    tasks: 150,
    tagsOf: (task: number) => ({ area: [`a${task % 5}`], level: [`L${task % 3}`], rare: [`r${task % 29}`] }),
  };
  const explained = (scoreOf: Parameters<typeof runOf>[1], repeats = 1) => {
    const dataset = datasetOf([runOf({ ...shape, repeats }, scoreOf)]);
    return explain(dataset, allUnits(dataset));
  };

  test("recovers the planted shares of model, harness, their interaction and task from passes and fails", () => {
    const { flip } = seeded(1);
    const interaction = (model: string, harness: string) => Math.sign(models[model] * harnesses[harness]) * 0.08;
    const trials = Array.from({ length: 40 }, () =>
      explained(({ model, harness, task }) =>
        flip(0.5 + models[model] + harnesses[harness] + interaction(model, harness) + (task % 2 ? 0.2 : -0.2)),
      ),
    );
    // Each effect's variance over 0.25, that of a fair coin.
    const planted = { model: 0.02 / 3, harness: 0.0025, "model × harness": (0.0064 * 2) / 3, task: 0.04 };
    for (const [source, variance] of Object.entries(planted)) {
      const shares = trials.map(({ variation }) => variation.find((row) => row.source === source)?.share ?? 0);
      const mean = shares.reduce((a, b) => a + b) / shares.length;
      assert.ok(Math.abs(mean / (variance / 0.25) - 1) < 0.2, `${source}: ${mean} for ${variance / 0.25}`);
    }
    const firsts = trials.map(({ sensitivity: [{ model, worst, best }] }) => `${model} ${worst} ${best}`);
    assert.ok(firsts.filter((first) => first === "a y x").length >= 38);
  });

  test("finds a planted weakness, and seldom anything else", (context) => {
    const { flip } = seeded(2);
    const found = Array.from({ length: 100 }, () =>
      explained(({ model, harness, task }) =>
        flip(model === "b" && harness === "y" && task % 5 === 3 ? 0.2 : 0.75 + models[model]),
      ).departures.map(({ model, harness, tag }) => `${model} ${harness} ${tag}`),
    );
    const exact = found.filter((names) => names.join() === "b y area=a3").length;
    context.diagnostic(`named just that in ${exact} of 100`);
    assert.ok(exact >= 90, `named just that in ${exact} of 100`);
  });

  test("reports a departure or an effect in at most about 5% of runs that have none", (context) => {
    const { flip, uniform } = seeded(3);
    const trials = Array.from({ length: 400 }, () => {
      const chances = Array.from({ length: shape.tasks }, () => uniform() ** 0.3);
      return explained(({ task }) => flip(chances[task]));
    });
    const rates = [
      trials.filter(({ departures }) => departures.length > 0).length / 400,
      ...[0, 1, 2].map((source) => trials.filter(({ variation }) => Number(variation[source].p) < 0.05).length / 400),
    ];
    context.diagnostic(`rates of ${rates}`);
    assert.ok(
      rates.every((rate) => rate <= 0.075),
      `rates of ${rates}`,
    );
  });
});
