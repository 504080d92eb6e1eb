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
  #openCalls = 0;
  /** The part of the pauses that was the agent's after all, and what `#ownMs` must reach to cover the calls answered. */
  #regainedMs = 0;
  #dueMs = -Infinity;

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

  /**
   * A call that waits stops the clock for those that are served meanwhile too, so each is charged once it is answered.
   * Calls that overlap would have done so alone as well, so what they lack is added only when the last has ended.
   */
  async chargeFor<Call extends { providerMs: number; error?: unknown }>(answering: Promise<Call>): Promise<Call> {
    const askedAt = this.#ownMs + this.#lackingMs;
    this.#openCalls++;
    try {
      const call = await answering;
      if (!call.error) this.#dueMs = Math.max(this.#dueMs, askedAt + call.providerMs);
      return call;
    } finally {
      if (--this.#openCalls === 0) this.#regainedMs += this.#lackingMs;
      this.#jumps.dispatchEvent(new Event("set"));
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
    return this.waitedMs - this.#regainedMs - this.#lackingMs - this.#movedMs;
  }

  get #ownMs(): number {
    return awakeMs() - this.waitedMs + this.#regainedMs;
  }

  get #lackingMs(): number {
    return Math.max(0, this.#dueMs - this.#ownMs);
  }
}
