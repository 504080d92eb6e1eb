import { isNoticeable } from "../../crowd.ts";
import { chargeFor, type ModelCall } from "../model-call.ts";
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
  #mostShared: (TimedCall & { providerMs: number; sharedMs: number }) | undefined;
  #hasDrained = false;

  constructor(upstream: RemoteUpstream) {
    this.#upstream = upstream;
  }

  /** Call it as each call ends, answered or not. */
  note(call: ModelCall): void {
    this.#sharedMs += call.sharedMs;
    const { providerMs, sharedMs } = call;
    if (sharedMs <= (this.#mostShared?.sharedMs ?? 0)) return;
    const { outputTokens } = chargeFor(call);
    this.#mostShared = { sent: this.#upstream.sentFor(call), outputTokens, providerMs, sharedMs };
  }

  async wasSlowed(limitSeconds: number, signal: AbortSignal): Promise<boolean> {
    const { provider } = this.#upstream;
    const call = this.#mostShared;
    if (!call || !isNoticeable(this.#sharedMs, limitSeconds)) return false;
    return provider.limits.crowd.alone(async () => {
      if (!provider.wasCrowded && provider.testsKeptPace >= TESTS_TO_TRUST) return false;
      this.#hasDrained = false;
      const aloneMs = await this.#timeAlone(call, signal, true).catch(() => 0);
      const wasSlowed = call.providerMs > aloneMs * SLOWDOWN;
      if (wasSlowed) provider.wasCrowded = true;
      else provider.testsKeptPace++;
      return wasSlowed;
    });
  }

  /** What a replayed call would have taken with the provider to itself. Nothing else may be running. */
  async retime(call: ModelCall, { providerMs = 0, tokens, spent }: Exchange): Promise<number> {
    const outputTokens = (tokens ?? spent?.usage)?.outputTokens;
    const aloneMs = await this.#timeAlone({ sent: this.#upstream.sentFor(call), outputTokens }, call.request.signal);
    return Math.round(Math.min(providerMs, aloneMs));
  }

  /** The new reply is dropped. It may be of another length, so its time is scaled to that of the first. */
  async #timeAlone({ sent, outputTokens }: TimedCall, signal: AbortSignal, isAlone = false): Promise<number> {
    // A server may still be working through calls that were hung up on, and a short one waits its turn behind them.
    if (!this.#hasDrained) await this.#upstream.probe({ body: greeting(this.#upstream.protocol) }, { signal, isAlone });
    this.#hasDrained = true;
    const { call, failure } = await this.#upstream.probe(this.#upstream.probeOf(sent), { signal, isAlone });
    if (failure) throw failure;
    const now = chargeFor(call).outputTokens;
    return outputTokens && now ? (call.providerMs * outputTokens) / now : call.providerMs;
  }
}
