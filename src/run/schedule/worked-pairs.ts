import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Unit } from "../../plan/plan.ts";
import { digestOf } from "../../support/digest.ts";
import { MATRIX_VERSION } from "../../support/version.ts";

/** The pairs that have worked in a project. Each is an empty file, so asking costs the same beside any number of runs. */
export class WorkedPairs {
  readonly #folder: string;

  constructor(resultsPath: string) {
    this.#folder = join(resultsPath, "cache", "pairs");
  }

  has(unit: Unit): boolean {
    return existsSync(this.#pathOf(unit));
  }

  set(unit: Unit, hasWorked: boolean): void {
    try {
      mkdirSync(this.#folder, { recursive: true });
      if (hasWorked) writeFileSync(this.#pathOf(unit), "");
      else rmSync(this.#pathOf(unit), { force: true });
    } catch {
      // It only decides how the next run starts, which is not worth stopping this one for.
    }
  }

  /** The gateway stands between the two, so its version counts as well. */
  #pathOf({ model, harness }: Unit): string {
    return join(this.#folder, digestOf([model.name, model.digest, harness.digest, MATRIX_VERSION]));
  }
}
