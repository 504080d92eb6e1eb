import { needsJudge } from "../../catalog/grading/grading.ts";
import { auxiliaryModelsOf } from "../../catalog/harnesses/auxiliary-models.ts";
import { accessProblemsOf } from "../../catalog/models/access-fields.ts";
import { type Model, type ModelCatalog, writtenFor } from "../../catalog/models/model.ts";
import { Problems } from "../../catalog/problems.ts";
import type { Task } from "../../catalog/tasks/task.ts";
import { requireCustomChecks } from "../../grade/custom/supplied.ts";
import type { GrantedTask } from "../../plan/grants.ts";
import type { Plan, Unit } from "../../plan/plan.ts";
import { checkLocks } from "../../sandbox/images/locks.ts";
import { InputError } from "../../support/errors.ts";

/** Refuses, before anything is spent, what would fail later. `units` are those with work left. */
export function preflight(plan: Plan, units: readonly Unit[], { needsPrices }: { needsPrices: boolean }): void {
  requireCustomChecks(plan.tasks);
  const problems = new Problems();
  const called = units.filter(({ harness }) => harness.api !== "none").map(({ model }) => model);
  const auxiliaries = plan.harnesses.flatMap((harness) => auxiliaryModelsOf(harness, plan.entries));
  const judges = judgesFor(
    units.map(({ task }) => task),
    plan,
    problems,
  );
  const models = new Map<string, Model>([...called, ...auxiliaries, ...judges].map((model) => [model.name, model]));
  for (const model of models.values()) {
    checkKey(model, plan, problems);
    const isLimited = needsPrices || units.some((unit) => unit.model === model && unit.task.budget.costUsd);
    if (isLimited && model.api !== "scripted" && !model.price) problems.add(unpriced(model, plan));
  }

  for (const harness of new Set(units.map((unit) => unit.harness))) {
    try {
      checkLocks(harness);
    } catch (error) {
      problems.add(error);
    }
  }
  problems.throwIfAny();
}

/** The same for grading alone. */
export function preflightGrading(tasks: readonly Task[], catalog: ModelCatalog): void {
  requireCustomChecks(tasks);
  const problems = new Problems();
  // A regrade runs no verifier, so a judge that only those call needs no key.
  const judged = tasks.filter(({ grading }) => needsJudge(grading));
  for (const judge of judgesFor(judged, catalog, problems)) checkKey(judge, catalog, problems);
  problems.throwIfAny();
}

export function preflightJudge(judge: Model, catalog: ModelCatalog): void {
  const problems = new Problems();
  checkKey(judge, catalog, problems);
  problems.throwIfAny();
}

function judgesFor(tasks: readonly GrantedTask[], catalog: ModelCatalog, problems: Problems): Model[] {
  const judged = tasks.find(({ grading }) => needsJudge(grading));
  if (judged && catalog.judges.length === 0) {
    problems.add(
      new InputError(
        `${judged.source}: needs a judge. Name a model as \`judge:\` in models.yaml, or with --judge. A run with --no-judge uses the checks alone.`,
      ),
    );
  }
  return judgesCalledBy(tasks, catalog);
}

/** A verifier or service gets only the first. */
export function judgesCalledBy(tasks: readonly GrantedTask[], { judges }: ModelCatalog): Model[] {
  if (tasks.some(({ grading }) => needsJudge(grading))) return judges;
  return judges.slice(0, tasks.some(({ sandboxJudge }) => sandboxJudge) ? 1 : 0);
}

function unpriced({ name }: Model, catalog: ModelCatalog): InputError {
  const problem = "has no price, so no cost limit can hold it.";
  if (writtenFor(catalog, name)) return catalog.file.errorAt(["models", name], `${problem} Add \`price\`.`);
  const entry = `"${name}: { price: { input: …, output: … } }"`;
  return new InputError(`${name}: ${problem} Add ${entry} under \`models\` in models.yaml.`);
}

function checkKey(model: Model, { file }: ModelCatalog, problems: Problems): void {
  if (model.api === "scripted") return;
  for (const { keys, message } of accessProblemsOf(model)) {
    const isProvidersKey = keys[0] === "api_key_env" && !writtenFor({ file }, model.name)?.api_key_env;
    problems.add(
      isProvidersKey
        ? new InputError(`${model.name}: ${model.api_key_env} is not set. Export it.`)
        : file.errorAt(["models", model.name, ...keys], message),
    );
  }
}
