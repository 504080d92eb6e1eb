import { isNoticeable } from "../../support/crowd.ts";
import { estimatedUsage } from "../calls/budget.ts";
import type { Answer, ModelCall } from "../calls/model-call.ts";
import type { Exchange } from "../record/exchanges.ts";
import type { RemoteUpstream, Sent } from "./remote-model.ts";
import { greeting } from "./variations.ts";

/** Two units at a server that answers one call at a time take twice as long. A provider's own noise is less. */
const SLOWDOWN = 1.5;
/** After so many tests without a slowdown, a provider is no longer paused for another. */
const TESTS_TO_TRUST = 3;

interface TimedCall {
  sent: Sent;
  /** Of the reply that it got. */
  outputTokens: number | null | undefined;
}

/** Finds out whether the run's other calls slowed one unit's, by sending a request again while the provider has no other. */
export class Pace {
  readonly #upstream: RemoteUpstream;
  #sharedMs = 0;
  /** The calls that shared the provider longest, by whether they were answered. One that was cut off shows less. */
  readonly #mostShared = new Map<boolean, TimedCall & { providerMs: number; sharedMs: number }>();
  #hasDrained = false;

  constructor(upstream: RemoteUpstream) {
    this.#upstream = upstream;
  }

  /** Call it as each call ends, answered or not. */
  note(call: ModelCall, answer: Answer): void {
    const { providerMs, sharedMs } = answer;
    this.#sharedMs += sharedMs;
    const isAnswered = answer.reply.finish !== undefined;
    if (sharedMs <= (this.#mostShared.get(isAnswered)?.sharedMs ?? 0)) return;
    const { outputTokens } = estimatedUsage(call, answer);
    this.#mostShared.set(isAnswered, { sent: this.#upstream.sentFor(call), outputTokens, providerMs, sharedMs });
  }

  async wasSlowed(limitSeconds: number, signal: AbortSignal): Promise<boolean> {
    if (!isNoticeable(this.#sharedMs, limitSeconds)) return false;
    return this.#knownVerdict ?? this.#upstream.alone(() => this.#test(signal));
  }

  /** What a replayed call would have taken with the provider to itself. Nothing else may be running. */
  async retime(call: ModelCall, { providerMs = 0, tokens, spent }: Exchange): Promise<number> {
    const outputTokens = (tokens ?? spent?.usage)?.outputTokens;
    const aloneMs = await this.#timeAlone({ sent: this.#upstream.sentFor(call), outputTokens }, call.signal);
    return Math.round(Math.min(providerMs, aloneMs));
  }

  /** Under a limit that was learnt, the load keeps changing, so one unit's test says nothing of another's calls. */
  get #knownVerdict(): boolean | undefined {
    const { wasCrowded, testsKeptPace, limits } = this.#upstream.provider;
    if (limits.open.capacity.slots < Infinity) return undefined;
    return wasCrowded || (testsKeptPace >= TESTS_TO_TRUST ? false : undefined);
  }

  /** Times the most shared calls again, and says whether one of them was slowed. */
  async #test(signal: AbortSignal): Promise<boolean> {
    const { provider } = this.#upstream;
    this.#hasDrained = false;
    // Another unit's test may have ended while this one waited for its turn.
    if (this.#knownVerdict !== undefined) return this.#knownVerdict;
    for (const [isAnswered, call] of this.#mostShared) {
      const aloneMs = await this.#timeAlone(call, signal, true).catch(() => undefined);
      // A test that fails is no evidence against the agent.
      if (aloneMs === undefined) return true;
      if (call.providerMs > aloneMs * SLOWDOWN) {
        provider.wasCrowded = true;
        provider.limits.open.capacity.slowedBy(call.providerMs / aloneMs);
        return true;
      }
      if (isAnswered) provider.testsKeptPace++;
    }
    return false;
  }

  /** The new reply is dropped. It may be of another length, so its time is scaled to that of the first. */
  async #timeAlone({ sent, outputTokens }: TimedCall, signal: AbortSignal, isAlone = false): Promise<number> {
    // A server may still be working through calls that were hung up on, and a short one waits its turn behind them.
    if (!this.#hasDrained) await this.#upstream.probe({ body: greeting(this.#upstream.protocol) }, { signal, isAlone });
    this.#hasDrained = true;
    const { call, answer, failure } = await this.#upstream.probe(this.#upstream.probeOf(sent), { signal, isAlone });
    if (failure) throw failure;
    const now = estimatedUsage(call, answer).outputTokens;
    return outputTokens && now ? (answer.providerMs * outputTokens) / now : answer.providerMs;
  }
}
