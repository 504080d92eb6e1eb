import { getHeapStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

/** A change of flags voids V8's code caches, which costs a small run more than its garbage does. */
const LARGE_RUN_UNITS = 150;
const HEAVY_TRAFFIC_BYTES = 16 * 2 ** 20;
const WATCH_EVERY_MS = 25;

/** For the rest of a process that runs so many units. */
export function keepHeapSmall(units: number): void {
  // The space for new objects would grow to over 100 MB, and the buffers that it refers to would be freed as seldom.
  const keepNewSpace = () => setFlagsFromString("--semi-space-growth-factor=1");
  if (units >= LARGE_RUN_UNITS) {
    keepNewSpace();
    // Left alone on a large machine, the heap grows to four times what is in use before it is collected.
    setFlagsFromString("--heap-growing-percent=10");
    // Buffers that are no longer used would otherwise pile up beside it.
    setFlagsFromString("--external-memory-accounted-in-global-limit");
    return;
  }
  // A few units make as much garbage if they send screenshots or large files. V8 would let 64 MB of buffers pile up.
  let collect: NodeJS.GCFunction | undefined;
  setInterval(() => {
    if (getHeapStatistics().external_memory < HEAVY_TRAFFIC_BYTES) return;
    if (!collect) {
      keepNewSpace();
      setFlagsFromString("--expose-gc");
      collect = runInNewContext("gc");
    }
    collect?.({ type: "minor" });
  }, WATCH_EVERY_MS).unref();
}
