import { stepsOf, type Task } from "../../catalog/tasks/task.ts";
import type { Unit } from "../../plan/plan.ts";
import type { SandboxBackend } from "../../sandbox/sandbox.ts";
import { remembered } from "../../support/remembered.ts";

/** The tasks that ask for GPUs which this back end cannot give, each with the reason. */
export async function tasksWithoutGpus(backend: SandboxBackend, units: readonly Unit[]): Promise<Map<Task, string>> {
  const answers = new Map<string, Promise<string | undefined>>();
  const lacking = new Map<Task, string>();
  for (const task of new Set(units.map(({ task }) => task))) {
    for (const counts of gpusOf(task)) {
      const problem = await remembered(answers, counts.join(), () => backend.whyNoGpus(counts));
      if (problem) lacking.set(task, `Starting no units on ${task.id}, which asks for a GPU: ${problem}`);
    }
  }
  return lacking;
}

/** For each sandbox of the task that asks for any, how many its containers do. */
export function gpusOf(task: Task): number[][] {
  const { resources, services = [] } = task.environment;
  const apart = stepsOf(task).map(({ inspection }) => [inspection?.apart]);
  return [[resources, ...services], ...apart]
    .map((containers) => containers.flatMap((container) => container?.gpus ?? []))
    .filter((counts) => counts.length > 0);
}
