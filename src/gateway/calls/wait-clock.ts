import { awakeMs } from "../../support/clock.ts";

/** Time that is not the agent's: back-off, failed tries and provider limits. Overlapping waits count once. */
export class WaitClock {
  #waits = 0;
  #total = 0;
  /** When the current stretch of waiting began, or else when the last one ended. */
  #edge = 0;

  get elapsedMs(): number {
    return Math.round(this.#total + (this.#waits > 0 ? awakeMs() - this.#edge : 0));
  }

  /** `since` may lie in the past: a try is known to be lost time only once it has failed. */
  async during<T>(wait: Promise<T>, since = awakeMs()): Promise<T> {
    if (this.#waits++ === 0) this.#edge = Math.max(this.#edge, since);
    try {
      return await wait;
    } finally {
      if (--this.#waits === 0) {
        const now = awakeMs();
        this.#total += now - this.#edge;
        this.#edge = now;
      }
    }
  }
}
