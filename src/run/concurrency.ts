import { availableParallelism, totalmem } from "node:os";

/** Agents mostly wait for their model, so two to a core, and a gigabyte each. */
export function defaultConcurrency(): number {
  return Math.max(1, Math.min(2 * availableParallelism(), Math.floor(totalmem() / 2 ** 30)));
}
