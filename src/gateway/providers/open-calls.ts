import { awakeMs } from "../../support/clock.ts";
import type { AgentClock } from "../calls/agent-clock.ts";
import { CallFailure } from "../calls/call-failure.ts";
import { Capacity } from "./capacity.ts";
import type { Moment, Try } from "./slowdown.ts";

/** A call takes several turns of this process's event loop to be sent and read. */
const TURNS_IN_A_CALL = 4;
const LAG_DECAY = 0.95;

export interface OpenCall {
  /** One unit's or one judge's. */
  clock: AgentClock;
  /** Given for a call whose time tells of its provider's load. */
  measured?: { model: string; outputTokens(): number };
}

/**
 * The calls that one provider has now. It times them for `capacity`. Their agents' clocks run on, since a wait in the
 * provider's queue cannot be told from a slow reply, and nothing would check a pass that was given too much time.
 */
export class OpenCalls {
  readonly capacity = new Capacity();
  readonly #countByClock = new Map<AgentClock, number>();
  #sharedMs = 0;
  #countedAt = 0;
  #lagMs = 0;

  /** A running total of the time for which the provider has had calls of more than one unit or judge. */
  get sharedMs(): number {
    return this.#sharedMs + (this.#countByClock.size > 1 ? awakeMs() - this.#countedAt : 0);
  }

  hasOthersThan(clock: AgentClock): boolean {
    return this.#countByClock.size > Number(this.#countByClock.has(clock));
  }

  async run<T>(inputTokens: number, { clock, measured }: OpenCall, send: () => Promise<T>): Promise<T> {
    const sentAt = awakeMs();
    const timed: Try | undefined = measured && this.capacity.sent(measured.model, inputTokens, sentAt);
    this.#count(clock, 1);
    if (measured) setTimeout(() => this.#noteLag(awakeMs() - sentAt));
    try {
      const result = await send();
      if (timed) this.capacity.answered(timed, measured?.outputTokens() ?? 0, this.#moment);
      return result;
    } catch (error) {
      if (timed) this.capacity.unanswered(timed, error instanceof CallFailure && error.kind === "throttled");
      throw error;
    } finally {
      this.#count(clock, -1);
    }
  }

  get #moment(): Moment {
    return { now: awakeMs(), noiseMs: TURNS_IN_A_CALL * this.#lagMs };
  }

  #noteLag(ms: number): void {
    this.#lagMs = Math.max(ms, this.#lagMs * LAG_DECAY);
  }

  #count(clock: AgentClock, change: 1 | -1): void {
    this.#sharedMs = this.sharedMs;
    this.#countedAt = awakeMs();
    const calls = (this.#countByClock.get(clock) ?? 0) + change;
    if (calls > 0) this.#countByClock.set(clock, calls);
    else this.#countByClock.delete(clock);
  }
}
