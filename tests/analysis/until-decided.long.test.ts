import assert from "node:assert/strict";
import { test } from "node:test";
import { DropTest } from "../../src/analysis/decide/gate-rule.ts";
import { Race } from "../../src/analysis/decide/ranking-rule.ts";
import { FINISH, tasks } from "../support/agents.ts";
import { Project } from "../support/project.ts";
import { type Random, seeded, shareOf } from "./simulate.ts";

const TASKS = 150;
const sigmoid = (x: number) => 1 / (1 + Math.exp(-x));

/** Races over simulated matrices, each scored in full beforehand so that its true winner is known. */
function race(random: Random, skills: () => number[], scoreFrom: (ease: number) => number) {
  const trials = Array.from({ length: 200 }, () => {
    const pairs = skills();
    const rounds = Array.from({ length: TASKS }, () => 1.5 * random.normal()).map((ease) =>
      pairs.map((skill) => scoreFrom(ease + skill)),
    );
    const totals = pairs.map((_, pair) => rounds.reduce((sum, round) => sum + round[pair], 0));
    const contest = new Race(pairs.length, TASKS);
    let units = 0;
    for (const round of rounds) {
      if (contest.running.length > 1) units += contest.running.length;
      contest.addRound((pair) => round[pair]);
    }
    return { isRight: totals[contest.running[0]] === Math.max(...totals), used: units / TASKS / pairs.length };
  });
  const mean = (values: number[]) => values.reduce((sum, value) => sum + value) / values.length;
  return { right: mean(trials.map(({ isRight }) => Number(isRight))), used: mean(trials.map(({ used }) => used)) };
}

function nineByThree(random: Random, spread: number): number[] {
  const harnesses = Array.from({ length: 3 }, () => 0.5 * random.normal());
  const models = Array.from({ length: 9 }, () => random.normal());
  return models.flatMap((model) => harnesses.map((harness) => 1 + spread * (model + harness + 0.25 * random.normal())));
}

const SCORINGS = {
  "partial credit": (random: Random) => (ease: number) => sigmoid(ease + 1.4 * random.normal()),
  "pass or fail": (random: Random) => (ease: number) => random.flip(sigmoid(ease)),
};

for (const [scoring, scorer] of Object.entries(SCORINGS)) {
  test(`with ${scoring}, a 9 × 3 × 150 race finds the whole run's winner with at most half of the units`, (context) => {
    const random = seeded(5);
    const { right, used } = race(random, () => nineByThree(random, 0.8), scorer(random));
    context.diagnostic(`right in ${right}, using ${used.toFixed(2)} of the units`);
    assert.ok(right >= 0.95 && used <= 0.5);
  });

  test(`with ${scoring}, it stays right when the pairs are close or equal`, (context) => {
    for (const spread of [0.4, 0]) {
      const random = seeded(6);
      const { right, used } = race(random, () => nineByThree(random, spread), scorer(random));
      context.diagnostic(`spread ${spread}: right in ${right}, using ${used.toFixed(2)} of the units`);
      assert.ok(right >= 0.95);
    }
  });
}

test("looking after every task stops few unchanged candidates, and most that broke a third of 150 tasks", () => {
  const random = seeded(7);
  const settles = (broken: number) => {
    const bet = new DropTest(1);
    for (let task = 0; task < TASKS; task++) {
      const chance = sigmoid(2 + 3 * random.normal());
      bet.add(random.flip(chance), random.flip(broken) ? 0 : random.flip(chance));
    }
    return bet.isSettled;
  };
  assert.ok(shareOf(4000, () => settles(0)) <= 0.005);
  assert.ok(shareOf(400, () => settles(1 / 3)) > 0.8);
});

test("a run stops once its winner or its regression is settled, and a resume decides the same", async () => {
  const project = new Project({
    "harnesses/good/harness.yaml": { run: FINISH, api: "none" },
    "harnesses/bad/harness.yaml": { run: "true", api: "none" },
    ...tasks({ a: "Finish.", b: "Finish." }),
  });
  const scored = async (run: string) =>
    (await project.sql(`SELECT count(score) AS n FROM units WHERE run = '${run}'`))[0].n;
  const ranking = ["run", "--name", "ranking", "--repeats", "50", "--concurrency", "2", "--until-decided"];
  assert.match((await project.expect(3, ...ranking)).stderr, /Decided: careful × good comes first/);
  const spent = await scored("ranking");
  assert.ok(spent <= 20);
  await project.expect(3, ...ranking);
  assert.equal(await scored("ranking"), spent);

  await project.expect(0, "run", "--name", "before", "--harnesses", "good", "--repeats", "7");
  const gating = [
    "run",
    "--name",
    "after",
    "--harnesses",
    "bad",
    "--repeats",
    "7",
    "--concurrency",
    "1",
    "--until-decided",
    "before",
  ];
  assert.match((await project.expect(3, ...gating)).stderr, /Decided: careful × bad has regressed/);
  await project.expect(1, "compare", "before", "after", "--fail-on-regression");
});
