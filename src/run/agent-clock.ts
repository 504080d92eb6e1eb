/** Times an agent, leaving out what it spent waiting for the provider's limits. */
export class AgentClock implements Disposable {
  readonly #expiry = new AbortController();
  readonly expired = this.#expiry.signal;
  readonly #startedAt = performance.now();
  readonly #waitedMs: () => number;
  #timer: NodeJS.Timeout | undefined;

  constructor(limitMs: number, waitedMs: () => number) {
    // The waits of a task's earlier steps are not this one's.
    const waitedBefore = waitedMs();
    this.#waitedMs = () => waitedMs() - waitedBefore;
    const check = () => {
      const remainingMs = limitMs - this.elapsedMs;
      if (remainingMs <= 0) this.#expiry.abort();
      else this.#timer = setTimeout(check, Math.max(remainingMs, 20));
    };
    check();
  }

  get elapsedMs(): number {
    return Math.max(0, performance.now() - this.#startedAt - this.#waitedMs());
  }

  [Symbol.dispose](): void {
    clearTimeout(this.#timer);
  }
}
