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
  /** Is told of each wait behind other units' calls, once it is over. */
  onQueued?(ms: number, isAtProvider: boolean): void;
}

/** The calls that one provider has now. It times them for `capacity`, and stops the clocks of those that wait there. */
export class OpenCalls {
  readonly capacity = new Capacity();
  /** In the order of sending, each with what ends its wait, if it is taken to be waiting. */
  readonly #calls = new Map<OpenCall & { sentAt: number }, (() => void) | undefined>();
  readonly #countByClock = new Map<AgentClock, number>();
  #slots = Infinity;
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

  async run<T>(inputTokens: number, { clock, measured, onQueued }: OpenCall, send: () => Promise<T>): Promise<T> {
    const call = { clock, onQueued, sentAt: awakeMs() };
    const timed: Try | undefined = measured && this.capacity.sent(measured.model, inputTokens, call.sentAt);
    this.#calls.set(call, undefined);
    this.#count(clock, 1);
    if (measured) setTimeout(() => this.#noteLag(awakeMs() - call.sentAt));
    try {
      const result = await send();
      if (timed) this.capacity.answered(timed, measured?.outputTokens() ?? 0, this.#moment);
      return result;
    } catch (error) {
      if (timed) this.capacity.unanswered(timed, error instanceof CallFailure && error.kind === "throttled");
      throw error;
    } finally {
      this.#calls.get(call)?.();
      this.#calls.delete(call);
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
    this.#markWaits();
  }

  /** A call waits at the provider for as long as it would have in the gateway: while earlier ones take all the slots. */
  #markWaits(): void {
    const { slots } = this.capacity;
    if (Math.min(slots, this.#slots) === Infinity) return;
    // The calls that were sent before the queue was found have been in it all along.
    const isNews = this.#slots === Infinity;
    this.#slots = slots;
    let place = 0;
    for (const [call, endWait] of this.#calls) {
      const waits = place++ >= slots;
      const end = endWait ?? (waits || isNews ? this.#pause(call, isNews ? call.sentAt : awakeMs()) : undefined);
      if (!waits) end?.();
      this.#calls.set(call, waits ? end : undefined);
    }
  }

  #pause({ clock, onQueued }: OpenCall, since: number): () => void {
    const over = Promise.withResolvers<void>();
    void clock.pauseFor(over.promise, since);
    return () => {
      over.resolve();
      onQueued?.(awakeMs() - since, true);
    };
  }
}
