import type { HostReading } from "../guest/protocol.ts";
import { withinLimit } from "../support/abort.ts";
import type { GuestSandbox } from "./guest-sandbox.ts";

export const MONITOR_RESOURCES = { cpus: 1, memoryMb: 256, processes: 64 };
const ANSWER_LIMIT_MS = 30_000;
const RETRY_MS = 10_000;

/**
 * Reads the engine's machine from a sandbox in which no agent runs. That works alike for a local engine, a remote one
 * and one in a virtual machine, and no agent can slow or falsify it. The sandbox starts at the first reading.
 */
export class HostMonitor implements AsyncDisposable {
  readonly #start: (signal: AbortSignal) => Promise<GuestSandbox>;
  #lifetime = new AbortController();
  #sandbox: Promise<GuestSandbox> | undefined;
  #retryAt = 0;

  /** `start` must not wait for an image once its signal is aborted. */
  constructor(start: (signal: AbortSignal) => Promise<GuestSandbox>) {
    this.#start = start;
  }

  /** Nothing if it cannot be had, as while the engine restarts. The units will meet that fault too, and report it. */
  async read(): Promise<HostReading | undefined> {
    if (performance.now() < this.#retryAt) return undefined;
    this.#sandbox ??= this.#start(this.#lifetime.signal);
    const used = this.#sandbox;
    try {
      const sandbox = await used;
      return await withinLimit(ANSWER_LIMIT_MS, () => sandbox.readHost());
    } catch {
      if (this.#sandbox === used) await this.#close(performance.now() + RETRY_MS);
      return undefined;
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#close(Infinity);
  }

  async #close(retryAt: number): Promise<void> {
    const closing = this.#sandbox;
    this.#lifetime.abort();
    [this.#lifetime, this.#sandbox, this.#retryAt] = [new AbortController(), undefined, retryAt];
    await closing?.then((sandbox) => sandbox[Symbol.asyncDispose]()).catch(() => {});
  }
}
