import { setFlagsFromString } from "node:v8";

/** A change of flags voids V8's code caches, which costs a small run more than its garbage does. */
export const LARGE_RUN_UNITS = 150;

export function keepHeapSmall(): void {
  // Left alone on a large machine, the heap grows to four times what is in use before it is collected.
  setFlagsFromString("--heap-growing-percent=10");
  // Buffers that are no longer used would otherwise pile up beside it.
  setFlagsFromString("--external-memory-accounted-in-global-limit");
  // And the space for new objects grows to over 100 MB.
  setFlagsFromString("--semi-space-growth-factor=1");
}
