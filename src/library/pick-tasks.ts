import { filterByTags } from "../catalog/filters.ts";
import { loadTasks } from "../catalog/project.ts";
import type { Task } from "../catalog/tasks/task.ts";

export interface TaskChoice {
  tasks?: string[];
  where?: string[];
}

/** For the operations that take tasks, but no model or harness. */
export async function pickTasks(project: string, { tasks, where = [] }: TaskChoice): Promise<Task[]> {
  return filterByTags(where, { model: [], harness: [], task: await loadTasks(project, tasks) }).task;
}
