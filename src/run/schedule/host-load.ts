import type { HostReading } from "../../sandbox/sandbox.ts";

/** Ready threads for each core, past which every unit is slowed severalfold. */
export const OVERLOADED = 4;
/** A burst passes sooner than a unit could be stopped and continued. */
const OVERLOAD_MS = 3000;
/** One reading is a glance at a count that changes every millisecond. */
const SMOOTHING_MS = 200;

/** Left to the kernel's file cache and to other programs, so that the host has no cause to swap. */
const RESERVED_SHARE = 0.1;
const LEAST_RESERVED_BYTES = 2 ** 29;
/** Of the most memory that has been spare since no unit was in flight. It is kept for the units in flight to grow into. */
const GROWTH_SHARE = 0.25;
/** About how long a stopped unit takes to give its memory back, on a busy host. */
const FREEING_MS = 1000;

/** What a series of readings says of a host. */
export class HostLoad {
  cores = 0;
  readyThreads = 0;
  #readAt = 0;
  #overloadedMs = 0;
  #spareBytes = 0;
  #mostSpareBytes = 0;
  #fallBytesPerMs = 0;

  add({ cores, readyThreads, memoryBytes, freeMemoryBytes }: HostReading, now: number): void {
    const spareBytes = freeMemoryBytes - Math.max(LEAST_RESERVED_BYTES, memoryBytes * RESERVED_SHARE);
    if (this.cores > 0) {
      const elapsedMs = Math.max(1, now - this.#readAt);
      const weight = 1 - Math.exp(-elapsedMs / SMOOTHING_MS);
      this.readyThreads += weight * (readyThreads - this.readyThreads);
      this.#fallBytesPerMs += weight * ((this.#spareBytes - spareBytes) / elapsedMs - this.#fallBytesPerMs);
      this.#overloadedMs = this.readyThreads > cores * OVERLOADED ? this.#overloadedMs + elapsedMs : 0;
    }
    this.cores = cores;
    this.#readAt = now;
    this.#spareBytes = spareBytes;
    this.#mostSpareBytes = Math.max(this.#mostSpareBytes, spareBytes);
  }

  /** With no unit in flight, what is not spare is other programs', which may have grown. */
  takeAsIdle(): void {
    this.#mostSpareBytes = 0;
  }

  get isOverloaded(): boolean {
    return this.#overloadedMs >= OVERLOAD_MS;
  }

  get hasSpareMemory(): boolean {
    return this.#soonSpareBytes > this.#mostSpareBytes * GROWTH_SHARE;
  }

  /** How much must be freed now for the reserve to last. */
  get missingBytes(): number {
    return Math.max(0, -this.#soonSpareBytes);
  }

  get #soonSpareBytes(): number {
    return this.#spareBytes - Math.max(0, this.#fallBytesPerMs) * FREEING_MS;
  }
}
