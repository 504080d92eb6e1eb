import type { Baseline } from "./compare/compare.ts";

/** The key of `Baseline.versions` under which each task's grading digest stands. */
export const GRADINGS = "checks or judge";

/** The baseline without its units of tasks that are now graded in another way, whose scores say nothing about a change. */
export function gradedAlike(baseline: Baseline, gradings: Record<string, string> = {}): Baseline {
  const [before, now] = [baseline.versions[GRADINGS] ?? {}, gradings].map((byTask) => new Map(Object.entries(byTask)));
  const differs = (task: string) => before?.has(task) && now?.has(task) && before.get(task) !== now.get(task);
  return { ...baseline, units: baseline.units.filter(({ task }) => !differs(task)) };
}
