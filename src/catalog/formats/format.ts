import type { Task } from "../task.ts";

/** A way of writing tasks down. Each is recognised by its content and read into the same `Task`. */
export interface TaskFormat {
  /** The tasks that this file or folder defines, or nothing if it is not in this format. */
  read(path: string): Task[] | undefined | Promise<Task[] | undefined>;
}
