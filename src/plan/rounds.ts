import { digestOfBytes } from "../support/digest.ts";
import { pairOf, type Unit } from "./plan.ts";

/**
 * The units of each task and repeat, across all pairs. The order is as good as random, so that the first rounds are a
 * fair sample, yet the same on every start.
 */
export function shuffledRounds(units: readonly Unit[]): Unit[][] {
  const rounds = Map.groupBy(units, ({ task, repeat }) => digestOfBytes(`${task.id}#${repeat}`));
  return [...rounds].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, round]) => round);
}

/** `size` units of each pair, on tasks whose choice is arbitrary but the same for every pair and every run. */
export function pilotUnits(units: readonly Unit[], size: number): Unit[] {
  const spreadOverTasks = (a: Unit, b: Unit) => a.repeat - b.repeat || a.task.digest.localeCompare(b.task.digest);
  const pairs = Map.groupBy(units, pairOf).values();
  const chosen = new Set(pairs.flatMap((pair) => pair.toSorted(spreadOverTasks).slice(0, size)));
  return units.filter((unit) => chosen.has(unit));
}
