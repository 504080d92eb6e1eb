import type { Usage } from "../../gateway/record/trajectory.ts";
import { UnitError } from "../../support/errors.ts";

/** A judge's fault, with what had been spent by then. */
export class JudgeError extends UnitError {
  readonly usage: Usage | null;

  constructor(message: string, usage: Usage | null) {
    super("judge", message);
    this.usage = usage;
  }
}
