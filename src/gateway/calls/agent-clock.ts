import { awakeMs, Deadline } from "../../support/clock.ts";

/**
 * How much of its time limit the agent has used in this task step. The clock is paused for time that is not the
 * agent's, such as back-off, failed tries and provider limits, and a replay sets it to what it read before.
 */
export class AgentClock {
  readonly #jumps = new EventTarget();
  #startedAt = awakeMs();
  #movedMs = 0;
  #waits = 0;
  #waitedMs = 0;
  /** When the current pause began, or else when the last one ended. */
  #edge = 0;

  get elapsedMs(): number {
    return Math.round(awakeMs() - this.#excludedMs - this.#startedAt);
  }

  /** All pauses so far, in every task step, with one in progress. Overlapping waits count once. */
  get waitedMs(): number {
    return Math.round(this.#waitedMs + (this.#waits > 0 ? awakeMs() - this.#edge : 0));
  }

  /** `since` may lie in the past: a try is known to be lost time only once it has failed. */
  async pauseFor<T>(wait: Promise<T>, since = awakeMs()): Promise<T> {
    if (this.#waits++ === 0) this.#edge = Math.max(this.#edge, since);
    try {
      return await wait;
    } finally {
      if (--this.#waits === 0) {
        const now = awakeMs();
        this.#waitedMs += now - this.#edge;
        this.#edge = now;
      }
    }
  }

  restart(): void {
    this.#startedAt = awakeMs() - this.#excludedMs;
  }

  set(elapsedMs: number): void {
    this.#movedMs += elapsedMs - this.elapsedMs;
    this.#jumps.dispatchEvent(new Event("set"));
  }

  /** Expires once the agent has had this much time from now. */
  deadline(limitMs: number): Deadline {
    return new Deadline(limitMs, () => this.#excludedMs, this.#jumps);
  }

  get #excludedMs(): number {
    return this.waitedMs - this.#movedMs;
  }
}
