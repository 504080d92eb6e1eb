import { setTimeout as sleep } from "node:timers/promises";
import PQueue from "p-queue";
import type { Model } from "../../catalog/models/model.ts";
import { unlessAborted } from "../../support/abort.ts";
import { awakeMs } from "../../support/clock.ts";
import { Crowd } from "../../support/crowd.ts";
import { type OpenCall, OpenCalls } from "./open-calls.ts";

const MINUTE_MS = 60_000;
const MIN_SPACING_MS = 25;
const MAX_SPACING_MS = 5000;
const SPACING_DECAY = 0.8;

export interface Caller extends OpenCall {
  signal: AbortSignal;
  /** Set within `crowd.alone`. */
  isAlone?: boolean;
  /** Is told of each wait behind other units' calls, once it is over. */
  onQueued?(ms: number): void;
}

/** One provider's limits. Calls are spread evenly over a minute, because providers also enforce shorter windows. */
export class Limits {
  readonly crowd = new Crowd();
  readonly open = new OpenCalls();
  /** On the calls in flight, as the entries set it. */
  readonly concurrency: number;
  readonly #slots: PQueue;
  readonly #line = new PQueue({ concurrency: 1 });
  readonly #msPerRequest: number;
  readonly #msPerToken: number;
  #nextRequestAt = 0;
  #tokensPaidAt = 0;
  /** Learnt from 429s: doubled by each, and worn down by replies. */
  #spacingMs = 0;
  #slowedAt = 0;
  #waiting = 0;

  constructor(models: readonly Model[]) {
    const lowest = (limit: "concurrency" | "requests_per_minute" | "tokens_per_minute") =>
      Math.min(...models.map((model) => model[limit] ?? Infinity));
    this.concurrency = lowest("concurrency");
    this.#slots = new PQueue({ concurrency: this.concurrency });
    this.#msPerRequest = MINUTE_MS / lowest("requests_per_minute");
    this.#msPerToken = MINUTE_MS / lowest("tokens_per_minute");
  }

  /** How many units the provider should have now. While calls wait, one more would only wait too. */
  get units(): number {
    return this.#waiting > 0 ? 1 : Math.min(this.concurrency, this.open.capacity.units);
  }

  /** Runs `send` when the limits allow it. */
  async run<T>(tokens: number, caller: Caller, send: () => Promise<T>): Promise<T> {
    const { signal, isAlone } = caller;
    const slot = Promise.withResolvers<void>();
    const done = Promise.withResolvers<void>();
    const isFull = this.#slots.pending >= this.#slots.concurrency || this.crowd.isClosed;
    const mustWait = isFull || this.#line.pending > 0 || this.#delayMs > 0;
    const hold = () => {
      slot.resolve();
      return done.promise;
    };
    const queue = () => this.#slots.add(hold, { signal });
    (isAlone ? queue() : this.crowd.together(queue)).catch(slot.reject);
    try {
      const turn = slot.promise.then(() => this.#line.add(() => this.#pace(tokens, signal), { signal }));
      await (mustWait ? this.#waitFor(turn, caller) : turn);
      return await this.open.run(tokens, caller, send);
    } finally {
      this.#slots.concurrency = Math.min(this.concurrency, this.open.capacity.limit);
      done.resolve();
    }
  }

  /** After a reply, with the tokens it took beyond the estimate. */
  replied(extraTokens: number): void {
    this.#tokensPaidAt += extraTokens * this.#msPerToken;
    this.#spacingMs = this.#spacingMs < MIN_SPACING_MS ? 0 : this.#spacingMs * SPACING_DECAY;
  }

  /** After a 429. Calls that were already under way at the last slowdown say nothing new about the pace. */
  throttled(sentAt: number, retryAfterMs = 0): void {
    const now = awakeMs();
    this.#nextRequestAt = Math.max(this.#nextRequestAt, now + retryAfterMs);
    if (sentAt < this.#slowedAt) return;
    this.#slowedAt = now;
    this.#spacingMs = Math.min(MAX_SPACING_MS, Math.max(MIN_SPACING_MS, this.#spacingMs) * 2);
  }

  async #waitFor(turn: Promise<void>, { signal, clock, onQueued }: Caller): Promise<void> {
    const since = awakeMs();
    const isBehindOthers = this.open.hasOthersThan(clock);
    this.#waiting++;
    try {
      await clock.pauseFor(unlessAborted(turn, signal));
    } finally {
      this.#waiting--;
      if (isBehindOthers) onQueued?.(awakeMs() - since);
    }
  }

  get #delayMs(): number {
    return Math.max(this.#nextRequestAt, this.#tokensPaidAt) - awakeMs();
  }

  async #pace(tokens: number, signal: AbortSignal): Promise<void> {
    while (this.#delayMs > 0) await sleep(Math.min(this.#delayMs, MINUTE_MS), undefined, { signal });
    const now = awakeMs();
    this.#nextRequestAt = now + Math.max(this.#msPerRequest, this.#spacingMs);
    this.#tokensPaidAt = now + tokens * this.#msPerToken;
  }
}
