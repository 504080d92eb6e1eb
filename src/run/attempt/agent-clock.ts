/** Times an agent, leaving out what it spent waiting for the provider's limits. */
export class AgentClock implements Disposable {
  readonly #expiry = new AbortController();
  readonly expired = this.#expiry.signal;
  readonly #startedAt = performance.now();
  readonly #waitedMs: () => number;
  readonly #listening = new AbortController();
  #timer: NodeJS.Timeout | undefined;

  /** `time` emits `set` when `waitedMs` has jumped. */
  constructor(limitMs: number, waitedMs: () => number, time?: EventTarget) {
    // The waits of a task's earlier steps are not this one's.
    const waitedBefore = waitedMs();
    this.#waitedMs = () => waitedMs() - waitedBefore;
    const check = () => {
      clearTimeout(this.#timer);
      const remainingMs = limitMs - this.elapsedMs;
      if (remainingMs <= 0) this.#expiry.abort();
      else this.#timer = setTimeout(check, Math.max(remainingMs, 20));
    };
    check();
    time?.addEventListener("set", check, { signal: this.#listening.signal });
  }

  get elapsedMs(): number {
    return Math.max(0, performance.now() - this.#startedAt - this.#waitedMs());
  }

  [Symbol.dispose](): void {
    this.#listening.abort();
    clearTimeout(this.#timer);
  }
}
