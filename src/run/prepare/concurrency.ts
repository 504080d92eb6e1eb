import { availableParallelism, totalmem } from "node:os";
import type { SandboxSettings } from "../../sandbox/settings.ts";

/** A cluster's size cannot be read with a namespace's rights. Units that it has no room for wait, at no cost. */
const ON_A_CLUSTER = 32;

/** Agents mostly wait for their model, so two to a core, and a gigabyte each. */
export function defaultConcurrency(sandbox?: SandboxSettings): number {
  if (sandbox?.kind === "kubernetes") return ON_A_CLUSTER;
  return Math.max(1, Math.min(2 * availableParallelism(), Math.floor(totalmem() / 2 ** 30)));
}
