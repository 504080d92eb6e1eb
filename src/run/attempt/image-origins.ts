import type { Unit } from "../../plan/plan.ts";
import type { PlanRecord } from "../../results/records.ts";
import type { SandboxSpec } from "../../sandbox/sandbox.ts";
import { digestOf } from "../../support/digest.ts";
import { UnitError } from "../../support/errors.ts";
import { remembered } from "../../support/remembered.ts";
import type { UnitState } from "../unit-state.ts";

/** A task's digest holds only the names of the images that it is built from, and a name can come to mean another. */
export class ImageOrigins {
  readonly #run: string;
  readonly #byTask = new Map<string, string>();

  constructor({ run, units }: PlanRecord, states: ReadonlyMap<string, UnitState>) {
    this.#run = run;
    for (const { unit, task } of units) {
      const state = states.get(unit);
      if (state?.hasEvidence && state.imageOrigin) this.#byTask.set(task, state.imageOrigin);
    }
  }

  /** Throws unless the task's earlier units in this run had the same images, which may since have been pulled again. */
  requireSame({ task }: Unit, origin: string | undefined): void {
    if (origin === undefined || remembered(this.#byTask, task.id, () => origin) === origin) return;
    throw new UnitError(
      "image",
      `An image that this task is built from has changed since the run "${this.#run}" got results with it. ` +
        "Give its name back to the earlier image to resume, or start a new run with another --name.",
    );
  }
}

export function originOf({ image, sidecars = [] }: SandboxSpec): string | undefined {
  return image.origin && digestOf([image, ...sidecars].map(({ origin }) => origin));
}
