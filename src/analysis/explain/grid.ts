import { SELF_REPORTED } from "../../catalog/harnesses/agent/self-reported.ts";
import { InputError } from "../../support/errors.ts";
import { at, columnOf, type Dataset, entryOf, gradedIds, hasShared, KINDS, type Units } from "../dataset.ts";
import { groupBy } from "../dimensions.ts";

interface Cell {
  units: Units;
  /** The mean over its repeats. */
  score: number;
}

/** Models, harnesses and tasks of which every combination is scored, so that no effect can stand in for another. */
export interface Grid {
  models: string[];
  harnesses: string[];
  tasks: string[];
  /** `cells[model][harness][task]`. */
  cells: Cell[][][];
  leftOut: { models: string[]; harnesses: string[]; tasks: string[] };
  /** The harnesses that are left out because they ran once for all models. */
  modelless: string[];
}

const MIN_TASKS = 2;

/** Drops a model or harness that lacks most of its results, and then each task that still has a gap or two gradings. */
export function completeGrid(dataset: Dataset, selected: Units): Grid {
  const modelless = modellessAmong(dataset, selected);
  const units = selected.filter((unit) => !modelless.includes(entryOf(dataset, "harness", unit).name));
  const scores = columnOf(dataset, "score");
  const gradings = gradedIds(dataset, "task");
  // An outside service's model and harness cannot be told apart.
  const isObserved = (unit: number) => entryOf(dataset, "model", unit).name !== SELF_REPORTED;
  const scored = units.filter((unit) => !Number.isNaN(scores[unit]) && isObserved(unit));
  const namesIn = (some: Units) =>
    KINDS.map((kind) => [...new Set(some.map((unit) => entryOf(dataset, kind, unit).name))].sort());
  const tasksOfPair = new Map(
    groupBy(dataset, scored, ["model", "harness"]).map(({ values, units }) => [
      values.join("\n"),
      Map.groupBy(units, (unit) => entryOf(dataset, "task", unit).name),
    ]),
  );
  const tasksOf = (model: string, harness: string) =>
    tasksOfPair.get(`${model}\n${harness}`) ?? new Map<string, number[]>();

  let [models = [], harnesses = [], tasks = []] = namesIn(scored);
  const pairsOf = (someModels: string[], someHarnesses: string[]) =>
    someModels.flatMap((model) => someHarnesses.map((harness) => tasksOf(model, harness)));
  const commonTasks = () => {
    const pairs = pairsOf(models, harnesses);
    const gradingsOf = (task: string) =>
      new Set(pairs.flatMap((pair) => pair.get(task) ?? []).map((unit) => gradings[unit]));
    return tasks.filter((task) => pairs.every((pair) => pair.has(task)) && gradingsOf(task).size === 1);
  };
  const meanSize = (pairs: Map<string, number[]>[]) => pairs.reduce((sum, { size }) => sum + size, 0) / pairs.length;
  while (models.length * harnesses.length > 1) {
    const sizes = [
      ...models.map((model) => ({ model, harness: "", size: meanSize(pairsOf([model], harnesses)) })),
      ...harnesses.map((harness) => ({ model: "", harness, size: meanSize(pairsOf(models, [harness])) })),
    ].sort((a, b) => a.size - b.size);
    const thinnest = sizes.find(({ model }) => (model ? models : harnesses).length > 1);
    const isThin = thinnest && thinnest.size < at(sizes, sizes.length - 1).size / 2;
    if (!isThin && commonTasks().length >= MIN_TASKS) break;
    models = models.filter((name) => name !== thinnest?.model);
    harnesses = harnesses.filter((name) => name !== thinnest?.harness);
  }
  tasks = commonTasks();
  if (tasks.length < MIN_TASKS) {
    throw new InputError(`Explaining needs scores for at least ${MIN_TASKS} tasks. Run more, or drop a filter.`);
  }

  const cellOf = (units: Units = []) => ({
    units,
    score: units.reduce((sum, unit) => sum + at(scores, unit), 0) / units.length,
  });
  const [allModels = [], allHarnesses = [], allTasks = []] = namesIn(units);
  const without = (all: string[], kept: string[]) => [...new Set(all).difference(new Set(kept))];
  return {
    models,
    harnesses,
    tasks,
    cells: models.map((model) =>
      pairsOf([model], harnesses).map((pair) => tasks.map((task) => cellOf(pair.get(task)))),
    ),
    leftOut: {
      models: without(allModels, models),
      harnesses: without(allHarnesses, harnesses),
      tasks: without(allTasks, tasks),
    },
    modelless,
  };
}

/**
 * One result under every model would pass for proof that the model makes no difference there, and for noise that is
 * smaller than it is. None is named if there is only one model, or no other harness.
 */
function modellessAmong(dataset: Dataset, units: Units): string[] {
  const harnesses = groupBy(dataset, units, ["harness"]);
  const shared = harnesses.filter(
    ({ units }) => hasShared(dataset, units) && groupBy(dataset, units, ["model"]).length > 1,
  );
  return shared.length < harnesses.length ? shared.map(({ values }) => String(values[0])) : [];
}
