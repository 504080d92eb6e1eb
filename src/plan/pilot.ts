import { pairOf, type Unit } from "./plan.ts";

/** `size` units of each pair, on tasks whose choice is arbitrary but the same for every pair and every run. */
export function pilotUnits(units: readonly Unit[], size: number): Unit[] {
  const spreadOverTasks = (a: Unit, b: Unit) => a.repeat - b.repeat || a.task.digest.localeCompare(b.task.digest);
  const pairs = Map.groupBy(units, pairOf).values();
  const chosen = new Set(pairs.flatMap((pair) => pair.toSorted(spreadOverTasks).slice(0, size)));
  return units.filter((unit) => chosen.has(unit));
}
