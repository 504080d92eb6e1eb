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
    const hasVerdict = this.#isProviderKnown || (await this.#upstream.alone(() => this.#test(signal)));
    // A test that fails is no evidence against the agent.
    return !hasVerdict || this.#upstream.provider.wasCrowded;
  }

  /** What a replayed call would have taken with the provider to itself. Nothing else may be running. */
  async retime(call: ModelCall, { providerMs = 0, tokens, spent }: Exchange): Promise<number> {
    const outputTokens = (tokens ?? spent?.usage)?.outputTokens;
    const aloneMs = await this.#timeAlone({ sent: this.#upstream.sentFor(call), outputTokens }, call.signal);
    return Math.round(Math.min(providerMs, aloneMs));
  }

  get #isProviderKnown(): boolean {
    const { wasCrowded, testsKeptPace } = this.#upstream.provider;
    return wasCrowded || testsKeptPace >= TESTS_TO_TRUST;
  }

  /** Times the most shared calls again, and notes the verdict on the provider. False if one of them fails. */
  async #test(signal: AbortSignal): Promise<boolean> {
    const { provider } = this.#upstream;
    this.#hasDrained = false;
    for (const [isAnswered, call] of this.#mostShared) {
      // Another unit's test may have ended while this one waited for its turn.
      if (this.#isProviderKnown) break;
      const aloneMs = await this.#timeAlone(call, signal, true).catch(() => undefined);
      if (aloneMs === undefined) return false;
      provider.wasCrowded = call.providerMs > aloneMs * SLOWDOWN;
      if (isAnswered && !provider.wasCrowded) provider.testsKeptPace++;
    }
    return true;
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
