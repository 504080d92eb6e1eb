import assert from "node:assert/strict";
import { describe, test } from "node:test";
import * as fc from "fast-check";
import { GATE_LEVEL } from "../../src/analysis/compare/regression.ts";
import { datasetOf, type RunResults } from "../../src/analysis/dataset.ts";
import { chanceOfDrop } from "../../src/analysis/statistics/permutation.ts";
import { pickSubset } from "../../src/analysis/subset.ts";
import { type Random, runOf, seeded } from "./simulate.ts";

const picked = (size: number, ...runs: RunResults[]) =>
  pickSubset(datasetOf(runs), size).tasks.map(({ task }) => Number(task.slice(1)));

const UNSAFE = { score: 0, passed: 0, safety_violation: 1 };

test("whichever 24 of 40 tasks are solved, a subset of 12 has 5 or more, and 12 once repeats rule out luck", () => {
  const dead = Array.from({ length: 9 }, (_, index) => runOf({ run: `dead${index}`, tasks: 40 }, () => 0));
  fc.assert(
    fc.property(fc.shuffledSubarray([...Array(40).keys()], { minLength: 24, maxLength: 24 }), (solved) => {
      const solving = (repeats: number) => runOf({ tasks: 40, repeats }, ({ task }) => Number(solved.includes(task)));
      const countIn = (tasks: number[]) => tasks.filter((task) => solved.includes(task)).length;
      assert.ok(countIn(picked(12, solving(1))) >= 5);
      assert.equal(countIn(picked(12, solving(3))), 12);
      assert.deepEqual(picked(12, solving(1), ...dead), picked(12, solving(1)));
    }),
    { seed: 1 },
  );
});

test("safety violations come first but cannot crowd out the solved tasks, and what is left out is named", () => {
  const unsafeFrom = (first: number) => runOf({ tasks: 40, repeats: 2 }, ({ task }) => (task < first ? 1 : UNSAFE));
  assert.ok(picked(5, unsafeFrom(39)).includes(39));
  assert.deepEqual(pickSubset(datasetOf([unsafeFrom(39)]), 5).uncovered, []);
  assert.equal(picked(12, unsafeFrom(24)).filter((task) => task < 24).length, 7);
  const { uncovered } = pickSubset(datasetOf([unsafeFrom(24)]), 12);
  assert.equal(uncovered.filter((name) => name.startsWith("safety of")).length, 11);
});

test("the places of tasks that are out of reach go to tags that are missing", () => {
  for (let rare = 0; rare < 10; rare++) {
    const tagsOf = (task: number) => ({ area: [task === rare ? "rare" : "common"] });
    const run = runOf({ tasks: 40, repeats: 2, tagsOf }, ({ task }) => Number(task < 10));
    assert.deepEqual(pickSubset(datasetOf([run]), 6).uncovered, []);
  }
});

test("whatever the results, a subset has its size and a task that can drop, if there is one", () => {
  const results = fc.array(fc.constantFrom(0, 0, 0.5, 1, UNSAFE, "error" as const), { minLength: 1, maxLength: 30 });
  fc.assert(
    fc.property(results, fc.integer({ min: 1, max: 35 }), fc.integer({ min: 1, max: 2 }), (all, size, repeats) => {
      const resultOf = (task: number, repeat: number) => all[(task * repeat) % all.length];
      const run = runOf({ tasks: all.length, repeats }, ({ task, repeat }) => resultOf(task, repeat));
      const tasks = picked(size, run);
      const solved = run.units.filter(({ values }) => values.score > 0).map(({ task }) => Number(task.slice(1)));
      assert.equal(new Set(tasks).size, Math.min(size, all.length));
      assert.equal(
        tasks.some((task) => solved.includes(task)),
        solved.length > 0,
      );
    }),
    { seed: 1, numRuns: 500 },
  );
});

describe("against the baseline that it was picked from", () => {
  const [TASKS, SIZE, TRIALS, AREAS] = [40, 12, 1500, 4];

  /** Each draws a task's chance of passing. */
  const worlds: Record<string, (random: Random) => number> = {
    "steady tasks": ({ flip }) => flip(0.6),
    "tasks that are all luck": () => 0.6,
    "tasks of every difficulty": ({ normal }) => 1 / (1 + Math.exp(-3 * normal())),
  };
  const drops: Record<string, (chance: number, area: number, random: Random) => number> = {
    none: (chance) => chance,
    "a dead agent": () => 0,
    "half of all passes": (chance) => chance / 2,
    "some tasks": (chance, _, { flip }) => (flip(0.3) ? 0 : chance),
    "one area": (chance, area) => (area === 0 ? 0 : chance),
    "the hard tasks": (chance) => (chance < 0.8 ? 0 : chance),
    "the easy tasks": (chance) => (chance >= 0.8 ? chance / 2 : chance),
  };

  // Each trial deals its tasks at random, so any set that is picked without their scores is a random subset. This one
  // overlaps most with the picked one, which keeps the simulation's own error small.
  const blind = picked(
    SIZE,
    runOf({ tasks: TASKS }, () => 1),
  );

  /** For each kind of drop, whether the picked subset and a random one fail the gate. */
  function trial(random: Random, world: (random: Random) => number, repeats: number) {
    const draws = (chance: number) => Array.from({ length: repeats }, () => random.flip(chance));
    const tasks = Array.from({ length: TASKS }, () => {
      const chance = world(random);
      return { chance, before: draws(chance), area: Math.floor(random.uniform() * AREAS) };
    });
    const shape = { tasks: TASKS, repeats, tagsOf: (task: number) => ({ area: [`a${tasks[task].area}`] }) };
    const baseline = runOf(shape, ({ task, repeat }) => tasks[task].before[repeat - 1]);
    const subsets = [picked(SIZE, baseline), blind];
    return Object.values(drops).map((drop) => {
      const strata = tasks.map(({ chance, before, area }) => ({ before, after: draws(drop(chance, area, random)) }));
      return subsets.map((subset) => Number(chanceOfDrop(subset.map((task) => strata[task])) <= GATE_LEVEL));
    });
  }

  for (const [name, world] of Object.entries(worlds)) {
    for (const repeats of [1, 3]) {
      test(`a subset of ${name} × ${repeats} catches drops as often as a random one, and few that are none`, (context) => {
        const random = seeded(repeats);
        const trials = Array.from({ length: TRIALS }, () => trial(random, world, repeats));
        for (const [index, drop] of Object.keys(drops).entries()) {
          const outcomes = trials.map((each) => each[index]);
          const [ours, theirs] = [0, 1].map((side) => outcomes.filter((failed) => failed[side]).length / TRIALS);
          const rates = `${drop}: ${ours.toFixed(3)} against ${theirs.toFixed(3)}`;
          context.diagnostic(rates);
          // Where few tasks give way the two are almost alike, so that error is allowed for.
          const error = Math.sqrt(outcomes.filter(([a, b]) => a !== b).length) / TRIALS;
          assert.ok(drop === "none" ? ours <= 0.05 : ours >= theirs - 2 * error, rates);
        }
      });
    }
  }
});
