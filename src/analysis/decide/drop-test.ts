import { type History, payout } from "../statistics/betting.ts";

/** Small beside the gate's own 5%, because an early stop is a further chance of a false alarm. */
const RISK = 0.005;

/** Bets, task by task, that a candidate scores below its baseline. `tests` is how many such bets run side by side. */
export class DropTest {
  readonly #history: History = { rounds: 0, sum: 0, sumOfSquares: 0 };
  readonly #goal: number;
  #wealth = 1;
  isSettled = false;

  constructor(tests: number) {
    this.#goal = tests / RISK;
  }

  add(before: number, after: number): void {
    const drop = before - after;
    this.#wealth *= payout(drop, 0, this.#history);
    this.#history.rounds++;
    this.#history.sum += drop;
    this.#history.sumOfSquares += drop ** 2;
    this.isSettled ||= this.#wealth >= this.#goal;
  }
}
