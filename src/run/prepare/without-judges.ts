import { type Catalog, splitByRefusal } from "../../catalog/project.ts";
import type { Task } from "../../catalog/tasks/task.ts";
import { checksMeasureWork } from "../../grade/score.ts";

/** Whether only a judge can tell work on this task from doing nothing. */
export function restsOnJudge(task: Task): boolean {
  return task.grading.judge !== undefined && !checksMeasureWork(task);
}

export function withoutJudge(task: Task): Task {
  const { judge: _, ...grading } = task.grading;
  return { ...task, grading };
}

/** For `--no-judge`: tasks are scored on their checks alone, and left out where those would pass an idle agent. */
export function withoutJudges(catalog: Catalog): Catalog {
  const refusal = "only a judge can score it, and --no-judge is given.";
  const tasks = catalog.tasks.map((task) => (restsOnJudge(task) ? { ...task, refusal } : withoutJudge(task)));
  return { ...catalog, judges: [], ...splitByRefusal([...tasks, ...catalog.refused]) };
}
