import { auxiliaryModelsOf } from "../catalog/auxiliary-models.ts";
import { needsJudge } from "../catalog/grading.ts";
import { apiKeyOf, type Model } from "../catalog/model.ts";
import { Problems } from "../catalog/problems.ts";
import { InputError } from "../errors.ts";
import type { Plan, Unit } from "../plan/plan.ts";
import { checkLocks } from "../sandbox/images/locks.ts";

/** Refuses, before anything is spent, what would fail later. `units` are those with work left. */
export function preflight(plan: Plan, units: readonly Unit[], { needsPrices }: { needsPrices: boolean }): void {
  const problems = new Problems();
  const judged = units.find(({ task }) => needsJudge(task.grading))?.task;
  if (judged && plan.judges.length === 0) {
    problems.add(new InputError(`${judged.source}: needs a judge. Name a model as \`judge:\` in models.yaml.`));
  }

  const called = units.filter(({ harness }) => harness.api !== "none").map(({ model }) => model);
  const auxiliaries = plan.harnesses.flatMap((harness) => auxiliaryModelsOf(harness, plan.entries));
  const models = new Map<string, Model>(
    [...called, ...auxiliaries, ...(judged ? plan.judges : [])].map((model) => [model.name, model]),
  );
  for (const model of models.values()) {
    if (model.api === "scripted") continue;
    if (model.api_key_env && !apiKeyOf(model)) {
      const remedy = `${model.api_key_env} is not set. Export it, or remove this line if the server needs no key.`;
      problems.add(plan.file.errorAt(["models", model.name, "api_key_env"], remedy));
    }
    if (!model.price && (needsPrices || units.some((unit) => unit.model === model && unit.task.budget.costUsd))) {
      problems.add(
        plan.file.errorAt(["models", model.name], "has no price, so no cost limit can hold it. Add `price`."),
      );
    }
  }

  const unsolved = new Set(
    units.filter(({ harness, task }) => harness.readsSolution && task.solution.length === 0).map(({ task }) => task),
  );
  for (const { source } of unsolved) {
    problems.add(
      new InputError(`${source}: has no solution for the oracle to run. Add solution/solve.sh, or leave the task out.`),
    );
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
