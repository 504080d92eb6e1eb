import { pairOf, type Unit } from "../../plan/plan.ts";
import type { StoppingRule } from "../../run/schedule/stopping-rule.ts";
import type { UnitState } from "../../run/unit-state.ts";
import { InputError } from "../../support/errors.ts";
import { isSwappable } from "../compare/compare.ts";
import type { RunResults } from "../dataset.ts";
import { type PastRounds, payout } from "../statistics/betting.ts";
import { RoundsInOrder } from "./rounds-in-order.ts";

/**
 * Stops a pair once it has surely regressed, and the run at its first safety violation. A pass is never settled early,
 * since any unit that is left could be unsafe.
 */
export class GateRule implements StoppingRule {
  readonly rounds: readonly Unit[][];
  readonly #baselineScores: Map<Unit, number>;
  readonly #inOrder: RoundsInOrder;
  readonly #tests: Map<string, DropTest>;
  #violation: string | undefined;

  constructor(rounds: readonly Unit[][], baseline: RunResults) {
    const units = rounds.flat();
    const pairs = new Set(units.map(pairOf));
    this.#baselineScores = matchScores(units, baseline);
    this.rounds = rounds;
    this.#inOrder = new RoundsInOrder(rounds);
    this.#tests = new Map([...pairs].map((pair) => [pair, new DropTest(pairs.size)]));
  }

  record(unit: Unit, { score, safetyViolation }: UnitState): void {
    if (safetyViolation) this.#violation ??= `Decided: the gate fails on safety, at ${pairOf(unit)} × ${unit.task.id}.`;
    for (const round of this.#inOrder.completedBy(unit, score, (member) => !this.#hasRegressed(member))) {
      for (const [member, after] of round) {
        const before = this.#baselineScores.get(member);
        if (before !== undefined && after !== null) this.#tests.get(pairOf(member))?.add(before, after);
      }
    }
  }

  reasonAgainst(unit: Unit): string | undefined {
    return this.#violation ?? (this.#hasRegressed(unit) ? `Decided: ${pairOf(unit)} has regressed.` : undefined);
  }

  #hasRegressed(unit: Unit): boolean {
    return this.#tests.get(pairOf(unit))?.isSettled ?? false;
  }
}

/** Each baseline score is used once, for the same repeat, or its luck would count several times. */
function matchScores(units: readonly Unit[], baseline: RunResults): Map<Unit, number> {
  const distinct = (kind: "model" | "harness") => [...new Set(units.map((unit) => unit[kind]))];
  const lineup = { model: distinct("model"), harness: distinct("harness") };
  const anyModel = isSwappable("model", baseline.entries, lineup);
  const anyHarness = isSwappable("harness", baseline.entries, lineup);
  const keyOf = (model: string, harness: string, task: string, repeat: number) =>
    JSON.stringify([anyModel || model, anyHarness || harness, task, repeat]);

  const scores = new Map(
    baseline.units.map(({ model, harness, task, repeat, values }) => [
      keyOf(model, harness, task, repeat),
      values.score,
    ]),
  );
  const matched = units.flatMap((unit): [Unit, number][] => {
    const score = scores.get(keyOf(unit.model.name, unit.harness.name, unit.task.id, unit.repeat));
    return score === undefined ? [] : [[unit, score]];
  });
  if (matched.length === 0)
    throw new InputError("--until-decided: the baseline has no score for any of these units. Choose another.");
  return new Map(matched);
}

/** Small beside the gate's own 5%, because an early stop is a further chance of a false alarm. */
const RISK = 0.005;

/** Bets, task by task, that a candidate scores below its baseline. `tests` is how many such bets run side by side. */
export class DropTest {
  readonly #pastRounds: PastRounds = { rounds: 0, sum: 0, sumOfSquares: 0 };
  readonly #goal: number;
  #wealth = 1;
  isSettled = false;

  constructor(tests: number) {
    this.#goal = tests / RISK;
  }

  add(before: number, after: number): void {
    const drop = before - after;
    this.#wealth *= payout(drop, 0, this.#pastRounds);
    this.#pastRounds.rounds++;
    this.#pastRounds.sum += drop;
    this.#pastRounds.sumOfSquares += drop ** 2;
    this.isSettled ||= this.#wealth >= this.#goal;
  }
}
