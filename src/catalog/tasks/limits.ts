import { InputError } from "../../support/errors.ts";
import { DEFINITION_LIMIT, requireSize } from "../files/text-file.ts";
import type { Resources, Task } from "./task.ts";
import { stepsOf } from "./task.ts";

export const MAX_TASKS = 500_000;
export const MAX_WORKSPACE_BYTES = 4 * 2 ** 30;
const DEFAULT_DISK_MB = 10 * 1024;

export function diskLimitMbOf({ diskMb, leastDiskMb = 0 }: Resources): number {
  return diskMb ?? Math.max(DEFAULT_DISK_MB, leastDiskMb);
}

export function requireFewTasks(place: string, count: number): void {
  if (count > MAX_TASKS) throw new InputError(`${place}: holds over ${MAX_TASKS} tasks. Split it.`);
}

/** The limits that hold for a task in any format. */
export function requireWithinLimits(task: Task): void {
  const place = `${task.source}: the task "${task.id}"`;
  for (const { prompt } of stepsOf(task))
    requireSize(`${place}: its prompt`, Buffer.byteLength(prompt), DEFINITION_LIMIT);

  // A final workspace over the limit is graded as empty, so every agent would fail.
  const files = [...task.files, ...(task.steps ?? []).flatMap((step) => step.files ?? [])];
  const bytes = files.reduce((sum, file) => sum + (file.type === "file" ? file.size : 0), 0);
  const limit = {
    megabytes: MAX_WORKSPACE_BYTES / 2 ** 20,
    remedy: "Put large files in its image, outside the workspace.",
  };
  const disk = { megabytes: diskLimitMbOf(task.environment.resources), remedy: "Raise its resources.disk_mb." };
  if (!task.environment.discardsWorkspace) requireSize(`${place}: its workspace`, bytes, limit);
  requireSize(`${place}: its workspace`, bytes, disk);
}
