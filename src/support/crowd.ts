import { UnitError } from "./errors.ts";

const NOTICEABLE_SHARE = 0.02;
const NOTICEABLE_MS = 500;

/** Whether losing this much time could be why a limit was missed. Less is the ordinary noise of a machine. */
export function isNoticeable(lostMs: number, limitSeconds: number): boolean {
  return lostMs > Math.max(NOTICEABLE_MS, limitSeconds * 1000 * NOTICEABLE_SHARE);
}

/** What one piece of work knows of the others. */
export interface Company {
  /** Whether any other has run beside it so far. */
  hadAny: boolean;
}

/** Pieces of work that share a host or a provider, of which one now and then needs it alone. */
export class Crowd {
  readonly #running = new Map<Company, Promise<void>>();
  /** Settles once all that have asked to be alone are done. */
  #reopened: Promise<void> | undefined;

  get isClosed(): boolean {
    return this.#reopened !== undefined;
  }

  async together<Result>(work: (company: Company) => Promise<Result>): Promise<Result> {
    while (this.#reopened) await this.#reopened;
    const company = { hadAny: this.#running.size > 0 };
    // If there are more, they have met each other already.
    const [first] = this.#running.keys();
    if (first) first.hadAny = true;
    const ended = Promise.withResolvers<void>();
    this.#running.set(company, ended.promise);
    try {
      return await work(company);
    } finally {
      this.#running.delete(company);
      ended.resolve();
    }
  }

  /** Waits for the running work to end, and holds back new work meanwhile. It must not be called from such work. */
  async alone<Result>(work: (company: Company) => Promise<Result>): Promise<Result> {
    const ended = Promise.withResolvers<void>();
    const earlier = [this.#reopened, ...this.#running.values()];
    this.#reopened = ended.promise;
    try {
      await Promise.all(earlier);
      return await work({ hadAny: false });
    } finally {
      if (this.#reopened === ended.promise) this.#reopened = undefined;
      ended.resolve();
    }
  }
}

/** Throws if a verifier ran out of time for want of a processor that other units had. It is then run again alone. */
export function requireRoom(
  { timedOut, starvedMs }: { timedOut: boolean; starvedMs: number },
  limitSeconds: number,
  company: Company | undefined,
): void {
  if (!timedOut || !company?.hadAny || !isNoticeable(starvedMs, limitSeconds)) return;
  const message = "its verifier ran out of time while other units used the host, so it must be run again alone";
  throw new UnitError("runner", message, "host");
}
