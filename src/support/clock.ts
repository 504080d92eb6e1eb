const BEAT_MS = 500;
/** A longer gap between two beats means that this process was not running. */
const LONGEST_GAP_MS = 2000;

let heartbeat: NodeJS.Timeout | undefined;
let lastBeatAt = 0;
let totalStalledMs = 0;

/** How long this process has stood still so far, as under Ctrl-Z or on a laptop that sleeps. */
export function stalledMs(): number {
  const now = performance.now();
  if (heartbeat && now - lastBeatAt > LONGEST_GAP_MS) totalStalledMs += now - lastBeatAt;
  heartbeat ??= setInterval(stalledMs, BEAT_MS).unref();
  lastBeatAt = now;
  return totalStalledMs;
}

/** Milliseconds on a clock that stands still while this process does, since no sandbox is served then. */
export function awakeMs(): number {
  const stalled = stalledMs();
  return lastBeatAt - stalled;
}

/** A time limit on that clock. Every limit that can decide a score is one of these. */
export class Deadline implements Disposable {
  readonly #expiry = new AbortController();
  readonly expired = this.#expiry.signal;
  readonly #startedAt = awakeMs();
  readonly #excludedMs: () => number;
  readonly #listening = new AbortController();
  #timer: NodeJS.Timeout | undefined;

  /** `excludedMs` is a running total of further time that does not count. `jumps` emits `set` when it has jumped. */
  constructor(limitMs: number, excludedMs: () => number = () => 0, jumps?: EventTarget) {
    const excludedBefore = excludedMs();
    this.#excludedMs = () => excludedMs() - excludedBefore;
    const check = () => {
      clearTimeout(this.#timer);
      const remainingMs = limitMs - this.elapsedMs;
      if (remainingMs <= 0) this.#expiry.abort();
      else this.#timer = setTimeout(check, Math.max(remainingMs, 20));
    };
    check();
    jumps?.addEventListener("set", check, { signal: this.#listening.signal });
  }

  get elapsedMs(): number {
    return Math.max(0, awakeMs() - this.#startedAt - this.#excludedMs());
  }

  [Symbol.dispose](): void {
    this.#listening.abort();
    clearTimeout(this.#timer);
  }
}
