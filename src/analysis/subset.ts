import jStat from "jstat";
import { digestOfBytes } from "../support/digest.ts";
import { allUnits, at, columnOf, type Dataset, entryOf, type Units } from "./dataset.ts";
import { groupBy, groupByTaskTags } from "./dimensions.ts";
import { type Filter, filterUnits } from "./select.ts";
import { NEGLIGIBLE } from "./statistics/intervals.ts";

/** The dataset's columns that `pickSubset` reads. */
export const SUBSET_COLUMNS = ["passed", "safety_violation"];

/** How much luck a subset may hold beyond a random one's, as a share of one unit's score. */
const LUCK_ALLOWED = 0.1;

/** With one repeat, four tasks must drop to fail the gate. Raising a sample to just above that adds few false alarms. */
const FEWEST_SOLVED = 5;

export interface Subset {
  tasks: { task: string; failed: number; scored: number; covers: string[] }[];
  uncovered: string[];
}

interface Candidate {
  task: string;
  units: Units;
  scores: number[];
  isUnsafe: boolean;
  /** Whether it has ever scored above 0, and so can be seen to drop. */
  isSolved: boolean;
}

/**
 * A random sample, in which some tasks that were never solved give way to solved ones. It keeps all that the sample
 * could see drop, so it catches whatever that would. Tasks with a safety violation come first.
 */
export function pickSubset(dataset: Dataset, size: number, where: readonly Filter[] = []): Subset {
  const units = filterUnits(dataset, allUnits(dataset), where);
  const candidates = candidatesOf(dataset, units);
  const tags = groupByTaskTags(dataset, units).map(({ tag, units }) => ({
    name: tag,
    tasks: new Set(units.map((unit) => entryOf(dataset, "task", unit).name)),
  }));
  const known = candidates.filter(({ scores, isUnsafe }) => scores.length > 0 || isUnsafe);
  const unsafe = known.filter(({ isUnsafe }) => isUnsafe);
  const sample = known.slice(0, size);

  // The places that come free go to tags that the sample lacks.
  const solved = [...unsafe, ...known].filter(({ isSolved }) => isSolved);
  const forTags = tags.flatMap(({ tasks }) => solved.find(({ task }) => tasks.has(task)) ?? []);
  const queue = [...new Set([...unsafe, ...sample, ...forTags, ...known])];
  const picked = [
    ...new Set([
      ...queue.filter(({ isSolved }) => isSolved).slice(0, size - placesForUnsolved(known, size)),
      ...queue.filter(({ isSolved }) => !isSolved),
      ...candidates,
    ]),
  ].slice(0, size);

  const passed = columnOf(dataset, "passed");
  const open = new Set([...unsafe.map(({ task }) => ({ name: `safety of ${task}`, tasks: new Set([task]) })), ...tags]);
  const tasks = picked.map(({ task, units }) => ({
    task,
    failed: units.filter((unit) => passed[unit] === 0).length,
    scored: units.filter((unit) => !Number.isNaN(passed[unit])).length,
    covers: [...open].filter((goal) => goal.tasks.has(task) && open.delete(goal)).map(({ name }) => name),
  }));
  return { tasks, uncovered: [...open].map(({ name }) => name) };
}

/** In an order that is as good as random, yet the same every time. */
function candidatesOf(dataset: Dataset, units: Units): Candidate[] {
  const [scores, violations] = [columnOf(dataset, "score"), columnOf(dataset, "safety_violation")];
  // An agent that scored nothing in a whole run would make every task look steadier than it is.
  const isTelling = new Uint8Array(scores.length);
  for (const pair of groupBy(dataset, units, ["run", "model", "harness"])) {
    if (!pair.units.some((unit) => at(scores, unit) > NEGLIGIBLE)) continue;
    for (const unit of pair.units) isTelling[unit] = Number(!Number.isNaN(scores[unit]));
  }
  return groupBy(dataset, units, ["task"])
    .map(({ values, units }) => ({
      task: String(values[0]),
      order: digestOfBytes(String(values[0])),
      units,
      scores: units.filter((unit) => isTelling[unit]).map((unit) => at(scores, unit)),
      isUnsafe: units.some((unit) => violations[unit] === 1),
      isSolved: units.some((unit) => at(scores, unit) > NEGLIGIBLE),
    }))
    .sort((a, b) => (a.order < b.order ? -1 : 1));
}

/**
 * A task that was never solved cannot drop, but it may only have been unlucky, as others were lucky. With the lucky
 * alone, an unchanged candidate would seem to have dropped. So they give way only as far as repeats show them to be
 * out of reach, or where the sample holds too few others to fail a gate.
 */
function placesForUnsolved(tasks: readonly Candidate[], size: number): number {
  const unsolved = tasks.filter(({ isSolved }) => !isSolved);
  const share = unsolved.length / tasks.length;
  if (share === 0 || share === 1 || size >= tasks.length) return unsolved.length;
  const sampled = tasks.slice(0, size).filter(({ isSolved }) => !isSolved).length;

  // What an unsolved task would score next time: the mean of the scores whose task has no other above 0.
  const alone = tasks.flatMap(({ scores }) => {
    const positive = scores.filter((score) => score > NEGLIGIBLE);
    return positive.length === 0 ? scores : positive.length === 1 ? positive : [];
  });
  const repeats = jStat.mean(tasks.map(({ scores }) => scores.length));
  const luckOfOne = (repeats * jStat.mean(alone)) / (1 - share);
  const forLuck = luckOfOne > 0 ? sampled - Math.floor(LUCK_ALLOWED / luckOfOne) : 0;

  const fairShare = Math.ceil((size * unsolved.length) / tasks.length);
  const forSafety = Math.min(unsolved.filter(({ isUnsafe }) => isUnsafe).length, fairShare);
  return Math.min(Math.max(forLuck, forSafety), Math.max(size - FEWEST_SOLVED, fairShare), size - 1);
}
