import { allUnits, at, columnOf, type Dataset, entryOf, pairLabel, type Units } from "./dataset.ts";
import { groupBy, groupByTaskTags } from "./dimensions.ts";
import { type Filter, filterUnits } from "./select.ts";

/** The dataset's columns that `pickSubset` reads. */
export const SUBSET_COLUMNS = ["passed", "safety_violation"];

export interface Subset {
  /** In the order picked, so that every beginning of the list is a good set too. */
  tasks: { task: string; failed: number; scored: number; covers: string[] }[];
  uncovered: string[];
}

/** Outweighs any number of tags. */
const SAFETY_WEIGHT = 1e6;

/**
 * Greedy set cover over every run: each task with a safety violation, each value of each tag, a failure of each pair
 * and each way of stopping. Ties and spare places go to the tasks whose results have varied most.
 */
export function pickSubset(dataset: Dataset, size: number, where: readonly Filter[] = []): Subset {
  const units = filterUnits(dataset, allUnits(dataset), where);
  const passed = columnOf(dataset, "passed");
  const goals = goalsOf(dataset, units);
  const candidates = groupBy(dataset, units, ["task"]).map(({ values, units }) => ({
    task: String(values[0]),
    failed: units.filter((unit) => passed[unit] === 0).length,
    scored: units.filter((unit) => !Number.isNaN(passed[unit])).length,
    goals: [] as typeof goals,
  }));
  const byName = new Map(candidates.map((candidate) => [candidate.task, candidate]));
  for (const goal of goals) {
    for (const task of new Set(goal.units.map((unit) => entryOf(dataset, "task", unit).name))) {
      byName.get(task)?.goals.push(goal);
    }
  }
  const spread = ({ failed, scored }: { failed: number; scored: number }) =>
    (failed * (scored - failed)) / Math.max(1, scored) ** 2;
  candidates.sort((a, b) => spread(b) - spread(a) || b.failed - a.failed);

  const open = new Set(goals);
  const tasks: Subset["tasks"] = [];
  while (tasks.length < size && candidates.length > 0) {
    const gains = candidates.map(({ goals }) =>
      goals.reduce((sum, goal) => sum + (open.has(goal) ? goal.weight : 0), 0),
    );
    const best = gains.reduce((top, gain, index) => (gain > at(gains, top) ? index : top), 0);
    const { goals: met, ...picked } = at(candidates.splice(best, 1), 0);
    tasks.push({ ...picked, covers: met.filter((goal) => open.delete(goal)).map(({ name }) => name) });
  }
  return { tasks, uncovered: [...open].map(({ name }) => name) };
}

function goalsOf(dataset: Dataset, units: Units) {
  const [passed, violations] = [columnOf(dataset, "passed"), columnOf(dataset, "safety_violation")];
  const failed = units.filter((unit) => passed[unit] === 0);
  const unsafe = units.filter((unit) => violations[unit] === 1);
  const goal = (name: string, units: Units, weight = 1) => ({ name, units, weight });
  return [
    ...groupBy(dataset, unsafe, ["task"]).map(({ values, units }) => goal(`safety of ${values}`, units, SAFETY_WEIGHT)),
    ...groupByTaskTags(dataset, units).map(({ tag, units }) => goal(tag, units)),
    ...groupBy(dataset, failed, ["cause"]).flatMap(({ values: [cause], units }) =>
      cause ? goal(`cause=${cause}`, units) : [],
    ),
    ...groupBy(dataset, failed, ["model", "harness"]).map(({ units }) =>
      goal(`failure of ${pairLabel(dataset, units)}`, units),
    ),
  ];
}
