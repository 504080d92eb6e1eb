import { digestOfBytes } from "../digest.ts";
import type { Unit } from "./plan.ts";

/**
 * The units of each task and repeat, across all pairs. The order is as good as random, so that the first rounds are a
 * fair sample, yet the same on every start.
 */
export function shuffledRounds(units: readonly Unit[]): Unit[][] {
  const rounds = Map.groupBy(units, ({ task, repeat }) => digestOfBytes(`${task.id}#${repeat}`));
  return [...rounds].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, round]) => round);
}
