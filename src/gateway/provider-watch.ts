import { Failure } from "./failure.ts";
import type { ModelCall } from "./model-call.ts";
import { describeFault, retriesOf } from "./providers/provider.ts";

/** Decides whether a unit's outcome is its provider's fault. */
export class ProviderWatch {
  readonly #patienceMs: number;
  #final: string | undefined;
  /** A fault that the harness may still cure by asking again. */
  #open: { message: string; hadTools: boolean; at: number } | undefined;
  #cutStreams = 0;

  constructor(taskTimeoutSeconds: number) {
    this.#patienceMs = (taskTimeoutSeconds * 1000) / 2;
  }

  get fault(): string | undefined {
    return this.#final ?? this.#open?.message;
  }

  /** Whether the agent must be stopped. */
  get isFinal(): boolean {
    return this.#final !== undefined;
  }

  answered(call: ModelCall, startedAt: number): void {
    if (!this.#open || startedAt < this.#open.at || (this.#open.hadTools && call.prompt.tools.length === 0)) return;
    this.#open = undefined;
    this.#cutStreams = 0;
  }

  /** The gateway has given up, unless the harness already had part of the reply: then only the harness can retry. */
  failed(call: ModelCall, failure: Failure): void {
    if (failure.isAgents) return;
    if (call.status === 200 && this.#cutStreams++ < retriesOf(call.model)) this.#leaveOpen(call, failure);
    else this.#final ??= describeFault(call.model, failure);
  }

  /** The harness hung up, or was stopped, before its reply. */
  abandoned(call: ModelCall): void {
    const silentMs = performance.now() - (call.silentSince ?? Infinity);
    const failure =
      silentMs > this.#patienceMs
        ? new Failure("broken", 504, `it sent nothing for ${Math.round(silentMs / 1000)} s`)
        : !call.status && call.failedTries.at(-1)?.failure;
    if (failure) this.#leaveOpen(call, failure);
  }

  #leaveOpen({ model, prompt }: ModelCall, failure: Failure): void {
    this.#open = { message: describeFault(model, failure), hadTools: prompt.tools.length > 0, at: performance.now() };
  }
}
