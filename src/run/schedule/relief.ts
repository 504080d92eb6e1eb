/** Chooses the units to stop on a host that is under pressure. Lists of units run from the oldest to the newest. */
import type { Usage } from "../../sandbox/sandbox.ts";
import { OVERLOADED } from "./host-load.ts";

/** For each core, once an overload has been relieved. */
const BUSY_UNITS = 2;

export interface Measured extends Usage {
  /** Whether it can be stopped without doing anything twice outside its sandbox. */
  canContinue: boolean;
}

/**
 * The newest that together hold the missing memory. Stopping one that holds little would lose its work for nothing. The
 * oldest always goes on, so that the run does.
 */
export function toFreeMemory<Each extends Measured>(units: readonly Each[], missingBytes: number): Each[] {
  const meanBytes = units.reduce((sum, { memoryBytes }) => sum + memoryBytes, 0) / units.length;
  const isLarge = ({ memoryBytes }: Each) => Number(memoryBytes > meanBytes / 2);
  const inOrder = units
    .slice(1)
    .filter(({ memoryBytes }) => memoryBytes > 0)
    .reverse()
    .sort((a, b) => isLarge(b) - isLarge(a) || Number(b.canContinue) - Number(a.canContinue));
  let freedBytes = 0;
  return inOrder.filter(({ memoryBytes }) => {
    const isNeeded = freedBytes < missingBytes;
    freedBytes += memoryBytes;
    return isNeeded;
  });
}

/** The kernel shares the cores between sandboxes, so one with many threads crowds the others no more than one with few. */
export function toFreeCores<Each extends Measured>(units: readonly Each[], cores: number): Each[] {
  const busy = units.filter(({ busyThreads }) => busyThreads > 0);
  return busy.length > cores * OVERLOADED ? busy.slice(cores * BUSY_UNITS) : [];
}
