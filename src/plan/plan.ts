import { isOutside } from "../catalog/harnesses/agent/agent.ts";
import { SELF_REPORTED, SELF_REPORTED_MODEL } from "../catalog/harnesses/agent/self-reported.ts";
import { auxiliaryModelsOf } from "../catalog/harnesses/auxiliary-models.ts";
import type { Harness } from "../catalog/harnesses/harness.ts";
import { type Model, withEntries } from "../catalog/models/model.ts";
import type { Catalog } from "../catalog/project.ts";
import type { Task } from "../catalog/tasks/task.ts";
import { digestOf, digestOfBytes } from "../support/digest.ts";
import { InputError } from "../support/errors.ts";
import { gradingDigest, harnessDigest, modelDigest, taskDigest } from "./fingerprint.ts";
import { type Granted, type GrantedTask, type Grants, grantTo, grantToTask } from "./grants.ts";

const MAX_UNITS = 2_000_000;

type Fingerprinted<Definition> = Definition & { digest: string };

type PlannedModel = Fingerprinted<Model>;
type PlannedHarness = Fingerprinted<Granted<Harness>>;
type PlannedTask = Fingerprinted<GrantedTask> & { gradingDigest: string };

export interface Unit {
  id: string;
  model: PlannedModel;
  harness: PlannedHarness;
  task: PlannedTask;
  repeat: number;
}

export interface Plan extends Catalog {
  models: PlannedModel[];
  harnesses: PlannedHarness[];
  tasks: PlannedTask[];
  units: Unit[];
  grants: Grants;
}

/** Task by task across all pairs, so that a half-finished run is already a fair comparison. */
export function makePlan(catalog: Catalog, repeats = 1, grants: Grants = {}): Plan {
  const count = catalog.models.length * catalog.harnesses.length * catalog.tasks.length * repeats;
  if (count > MAX_UNITS)
    throw new InputError(`That is ${count} units, and one run holds at most ${MAX_UNITS}. Split it with filters.`);

  const models = [...catalog.models, SELF_REPORTED_MODEL]
    .filter((model) => catalog.harnesses.some((harness) => canPair(model, harness)))
    .map((model) => ({ ...model, digest: modelDigest(model) }));
  const entries = withEntries(
    catalog.entries,
    catalog.harnesses.flatMap((harness) => auxiliaryModelsOf(harness, catalog.entries)),
  );
  const harnesses = catalog.harnesses
    .map((harness) => grantTo(harness, grants))
    .map((harness) => ({
      ...harness,
      digest: harnessDigest(harness, auxiliaryModelsOf(harness, entries)),
    }));
  const tasks = catalog.tasks
    .map((task) => grantToTask(task, grants, catalog.judges))
    .map((task) => ({
      ...task,
      digest: taskDigest(task),
      gradingDigest: gradingDigest(task, catalog.judges),
    }));
  const units: Unit[] = [];
  for (const task of tasks) {
    for (let repeat = 1; repeat <= repeats; repeat++) {
      for (const harness of harnesses.filter((harness) => canAttempt(harness, task))) {
        for (const model of models.filter((model) => canPair(model, harness))) {
          units.push({ id: unitId(model.name, harness.name, task.id, repeat), model, harness, task, repeat });
        }
      }
    }
  }
  return { ...catalog, entries, models, harnesses, tasks, units, grants };
}

/** An oracle has nothing to run on a task with no solution. */
export function canAttempt(harness: Harness, task: Task): boolean {
  return !harness.readsSolution || task.solution.length > 0;
}

/** An outside service uses a model of its own, so no result of it may carry the name of one of ours. */
function canPair(model: Model, harness: Harness): boolean {
  return isOutside(harness.agent) === (model.name === SELF_REPORTED);
}

export function unitId(model: string, harness: string, task: string, repeat: number): string {
  return digestOfBytes(JSON.stringify([model, harness, task, repeat]));
}

export function pairOf({ model, harness }: Unit): string {
  return `${model.name} × ${harness.name}`;
}

/** The same matrix always gets the same name, so repeating a command resumes it and never pays twice. */
export function defaultRunName({ models, harnesses, tasks }: Plan): string {
  const axes = [
    models.map(({ name, digest }) => `${name} ${digest}`),
    harnesses.map(({ name, digest }) => `${name} ${digest}`),
    tasks.map(({ id, digest }) => `${id} ${digest}`),
  ];
  return `run-${digestOf(axes.map((entries) => entries.sort())).slice(0, 8)}`;
}
