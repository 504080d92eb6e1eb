import { pairOf, type Unit } from "../../plan/plan.ts";
import type { StoppingRule } from "../../run/schedule/stopping-rule.ts";
import type { UnitState } from "../../run/unit-state.ts";
import { at } from "../dataset.ts";
import { Race } from "./race.ts";
import { RoundsInOrder } from "./rounds-in-order.ts";

/** Stops each pair once it is settled that it will not come first, and the last one once it is alone. */
export class RankingRule implements StoppingRule {
  readonly rounds: readonly Unit[][];
  readonly #pairs: string[];
  readonly #inOrder: RoundsInOrder;
  readonly #race: Race;

  constructor(rounds: readonly Unit[][]) {
    this.#pairs = [...new Set(rounds.flat().map(pairOf))];
    this.rounds = rounds;
    this.#inOrder = new RoundsInOrder(rounds);
    this.#race = new Race(this.#pairs.length, rounds.length);
  }

  record(unit: Unit, { score }: UnitState): void {
    for (const round of this.#inOrder.completedBy(unit, score, (member) => this.#isRunning(member))) {
      const scores = new Map([...round].map(([member, result]) => [pairOf(member), result]));
      const results = new Map(this.#race.running.map((pair) => [pair, scores.get(at(this.#pairs, pair)) ?? null]));
      // An error is not a zero, so its round counts for nobody.
      if (![...results.values()].includes(null)) this.#race.addRound((pair) => results.get(pair) ?? 0);
    }
  }

  reasonAgainst(unit: Unit): string | undefined {
    const [leader = 0, rival] = this.#race.running;
    if (rival === undefined) return `Decided: ${at(this.#pairs, leader)} comes first.`;
    return this.#isRunning(unit) ? undefined : `Decided: ${pairOf(unit)} does not come first.`;
  }

  #isRunning(unit: Unit): boolean {
    return this.#race.running.includes(this.#pairs.indexOf(pairOf(unit)));
  }
}
