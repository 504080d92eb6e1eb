import type { ModelCatalog } from "../../catalog/models/model.ts";
import { type Catalog, splitByRefusal } from "../../catalog/project.ts";
import type { Task } from "../../catalog/tasks/task.ts";
import { flagsOf, type Grants, missingForTask, needsSandboxJudge } from "../../plan/grants.ts";
import { canAttempt } from "../../plan/plan.ts";
import { NO_SANDBOX_JUDGE, whyNotGrantable } from "./check-grants.ts";

/** Leaves out by name each task that this run cannot serve, so that it does not stop the others. */
export function withServableTasks(catalog: Catalog, grants: Grants = {}): Catalog {
  const refusal = "it has no solution for the oracle to run. Add solution/solve.sh, or name another harness.";
  const tasks = catalog.tasks.map((task) =>
    catalog.harnesses.some((harness) => canAttempt(harness, task))
      ? unlessVariableMissing(task, grants, catalog)
      : { ...task, refusal },
  );
  return { ...catalog, ...splitByRefusal([...tasks, ...catalog.refused]) };
}

/** A user may well not have a task's key, or not trust the task with it. Network alone is a choice for the whole run. */
export function unlessVariableMissing(
  task: Task,
  grants: Grants = {},
  { entries = [], judges = [] }: Partial<ModelCatalog> = {},
): Task {
  if (judges.length === 0 && needsSandboxJudge(task, grants)) return { ...task, refusal: NO_SANDBOX_JUDGE };
  const missing = missingForTask(task, grants);
  if (missing.allowEnv.length === 0) return task;
  const advice = `needs a variable of this host. Grant it with ${flagsOf(missing).join(" ")}.`;
  return { ...task, refusal: `it ${whyNotGrantable(missing.allowEnv, entries) ?? advice}` };
}
