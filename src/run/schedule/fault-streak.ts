import type { Unit } from "../../plan/plan.ts";

/** Fewer tasks than this may be broken themselves, and say nothing of the others. */
const TASKS_TO_STOP_ALL = 3;

/** Faults of one cause with no success between them. */
export class FaultStreak {
  readonly #limit: number;
  readonly #faultsByTask = new Map<string, number>();
  /** A resume meets these first. Were they to count against the others, it would stop at the same place every time. */
  readonly #failedAtEarlierStart = new Set<string>();
  readonly #newTasks = new Set<string>();
  #newFaults = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  add({ task }: Unit, failedBefore: boolean): void {
    if (failedBefore) this.#failedAtEarlierStart.add(task.id);
    this.#faultsByTask.set(task.id, (this.#faultsByTask.get(task.id) ?? 0) + 1);
    if (this.#failedAtEarlierStart.has(task.id)) return;
    this.#newTasks.add(task.id);
    this.#newFaults++;
  }

  end(): void {
    this.#faultsByTask.clear();
    this.#newTasks.clear();
    this.#newFaults = 0;
  }

  /** Whether every task would only repeat the fault, or this unit's alone. */
  stops({ task }: Unit): "all" | "task" | undefined {
    if (this.#newTasks.size >= TASKS_TO_STOP_ALL && this.#newFaults >= this.#limit) return "all";
    return (this.#faultsByTask.get(task.id) ?? 0) >= this.#limit ? "task" : undefined;
  }
}
