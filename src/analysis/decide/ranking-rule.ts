import { pairOf, type Unit } from "../../plan/plan.ts";
import type { StoppingRule } from "../../run/schedule/stopping-rule.ts";
import type { UnitState } from "../../run/unit-state.ts";
import { at } from "../dataset.ts";
import { payout } from "../statistics/betting.ts";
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

/** The chance of dropping the pair that the whole run would put first. */
const RISK = 0.05;

/** The mean of a few leaders is a steadier rival than the leader alone. */
const RIVALS = 3;

/**
 * Finds the pairs that cannot come first, from rounds drawn in random order out of `totalRounds`. Each pair is bet
 * against, on the side of the leaders. Only a bet against the true winner can do harm, so no correction for the number
 * of pairs is needed.
 */
export class Race {
  readonly #totalRounds: number;
  readonly #sums: number[];
  /** Of each two pairs' scores, summed over the rounds. */
  readonly #products: number[][];
  readonly #wealth: number[];
  #rounds = 0;
  /** The pairs still in the race, by index, the leader first. */
  running: number[];

  constructor(pairs: number, totalRounds: number) {
    this.#totalRounds = totalRounds;
    this.#sums = Array(pairs).fill(0);
    this.#products = Array.from({ length: pairs }, () => Array(pairs).fill(0));
    this.#wealth = Array(pairs).fill(1);
    this.running = [...this.#sums.keys()];
  }

  /** Takes the score of every running pair on one more task. */
  addRound(scoreOf: (pair: number) => number): void {
    if (this.running.length < 2) return;
    for (const pair of this.running) this.#wealth[pair] = at(this.#wealth, pair) * this.#betAgainst(pair, scoreOf);
    for (const pair of this.running) {
      const products = at(this.#products, pair);
      this.#sums[pair] = at(this.#sums, pair) + scoreOf(pair);
      for (const other of this.running) products[other] = at(products, other) + scoreOf(pair) * scoreOf(other);
    }
    this.#rounds++;
    this.running = this.running
      .toSorted((a, b) => at(this.#sums, b) - at(this.#sums, a))
      .filter((pair, place) => place === 0 || at(this.#wealth, pair) < 1 / RISK);
  }

  #betAgainst(pair: number, scoreOf: (pair: number) => number): number {
    const ahead = this.running.slice(0, this.running.indexOf(pair));
    if (ahead.length === 0) return 1;
    // A rival that is barely ahead adds little edge, so only those in the upper half of the gap are taken.
    const halfway = (at(this.#sums, at(ahead, 0)) + at(this.#sums, pair)) / 2;
    const rivals = ahead.slice(0, RIVALS).filter((rival) => at(this.#sums, rival) >= halfway);
    const terms = [{ index: pair, weight: -1 }, ...rivals.map((index) => ({ index, weight: 1 / rivals.length }))];
    const lead = (value: (index: number) => number) =>
      terms.reduce((sum, { index, weight }) => sum + weight * value(index), 0);

    const sum = lead((index) => at(this.#sums, index));
    const sumOfSquares = lead((row) => lead((column) => at(at(this.#products, row), column)));
    // For the pair to win after all, the remaining rounds must at least undo the rivals' lead.
    const fairMean = -sum / (this.#totalRounds - this.#rounds);
    return payout(lead(scoreOf), fairMean, { rounds: this.#rounds, sum, sumOfSquares });
  }
}
