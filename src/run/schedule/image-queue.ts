import { imagesOf } from "../../catalog/tasks/dockerfile.ts";
import { type Task, type TaskImage, taskImageKey } from "../../catalog/tasks/task.ts";
import type { Unit } from "../../plan/plan.ts";
import { remembered } from "../../support/remembered.ts";

/** The images that some tasks bring, and the units that are still to use them. */
export interface ImageNeed {
  readonly images: TaskImage[];
  /** With each one's place in the run, earliest first. */
  readonly units: Map<Unit, number>;
  unitsInFlight: number;
  state: "absent" | "fetching" | "ready";
  /** Whether it was fetched ahead, and no unit has started on it since. */
  isAhead: boolean;
}

/** Gives tasks that bring the same images the same key, and none to a task that brings none. */
function imageSetKeys(): (task: Task) => string | undefined {
  const numbers = new Map<unknown, number>();
  const keys = new Map<Task, string>();
  const numberOf = (image: TaskImage) => remembered(numbers, taskImageKey(image), () => numbers.size);
  return (task) => remembered(keys, task, () => ownImagesOf(task).map(numberOf).join()) || undefined;
}

function ownImagesOf(task: Task): TaskImage[] {
  return imagesOf(task).filter((image) => image !== undefined);
}

/** Still task by task, but with tasks that share their images next to each other, so that the run never comes back to one. */
export function groupedByImage(units: readonly Unit[]): Unit[] {
  const keyOf = imageSetKeys();
  return [...Map.groupBy(units, ({ task }) => keyOf(task) ?? task).values()].flat();
}

/** Which of a run's images it holds, and in what order it needs the others. */
export class ImageQueue {
  /** Those that are being fetched or are ready, and that some unit still needs. */
  readonly held = new Set<ImageNeed>();
  readonly size: number;
  readonly #byUnit = new Map<Unit, ImageNeed>();
  /** The soonest needed is the last. */
  #absent: ImageNeed[];

  /** `units` are in the order of the run. */
  constructor(units: readonly Unit[]) {
    const keyOf = imageSetKeys();
    const needs = new Map<string, ImageNeed>();
    for (const [order, unit] of units.entries()) {
      const key = keyOf(unit.task);
      if (key === undefined) continue;
      const need = remembered(needs, key, (): ImageNeed => {
        return { images: ownImagesOf(unit.task), units: new Map(), unitsInFlight: 0, state: "absent", isAhead: false };
      });
      need.units.set(unit, order);
      this.#byUnit.set(unit, need);
    }
    this.#absent = [...needs.values()].reverse();
    this.size = needs.size;
  }

  needOf(unit: Unit): ImageNeed | undefined {
    return this.#byUnit.get(unit);
  }

  /** The soonest needed of those that are not held. */
  get next(): ImageNeed | undefined {
    while (this.#absent.at(-1)?.units.size === 0) this.#absent.pop();
    return this.#absent.at(-1);
  }

  /** The images of all those, soonest first. */
  get later(): TaskImage[] {
    return this.#absent.toReversed().flatMap(({ units, images }) => (units.size > 0 ? images : []));
  }

  hold(need: ImageNeed): void {
    this.#absent.splice(this.#absent.lastIndexOf(need), 1);
    this.held.add(need);
    need.state = "fetching";
  }

  /** Gives up the held images that no unit is using and that are needed last, unless that is no later than `order`. */
  dropOneAfter(order: number): boolean {
    const idle = [...this.held].filter(({ unitsInFlight, state }) => unitsInFlight === 0 && state === "ready");
    const [need] = idle.sort((a, b) => nextUseOf(b) - nextUseOf(a));
    if (!need || nextUseOf(need) <= order) return false;
    this.held.delete(need);
    [need.state, need.isAhead] = ["absent", false];
    const place = this.#absent.findLastIndex((other) => nextUseOf(other) > nextUseOf(need));
    this.#absent.splice(place + 1, 0, need);
    return true;
  }

  /** The unit has ended, or will not be run. */
  finish(unit: Unit): void {
    const need = this.#byUnit.get(unit);
    need?.units.delete(unit);
    if (need?.units.size === 0 && need.state === "ready") this.held.delete(need);
  }

  /** Its images have come, or have failed to, which is for its units to report. */
  settle(need: ImageNeed): void {
    need.state = "ready";
    if (need.units.size === 0) this.held.delete(need);
  }
}

export function nextUseOf({ units }: ImageNeed): number {
  return units.values().next().value ?? -1;
}
