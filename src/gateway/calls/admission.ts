import type { Thread } from "../record/threads.ts";
import type { GatewayUnit } from "../unit.ts";
import { UnitBudget } from "./budget.ts";
import { CallFailure } from "./call-failure.ts";
import { ProviderWatch } from "./provider-watch.ts";

/** Decides whether a unit may make another model call, and when its agent must be stopped. */
export class Admission {
  readonly budget: UnitBudget;
  readonly watch: ProviderWatch;
  readonly #stop = new AbortController();
  readonly stopped = this.#stop.signal;
  readonly #replayHalt: () => string | undefined;
  #budgetSpent: string | undefined;

  constructor({ task }: GatewayUnit, replayHalt: () => string | undefined) {
    this.budget = new UnitBudget(task.budget);
    this.watch = new ProviderWatch(task.timeoutSeconds);
    this.#replayHalt = replayHalt;
  }

  /** The limit of the unit's budget that has denied it a call. */
  get budgetSpent(): string | undefined {
    return this.#budgetSpent;
  }

  /** Why another call may not be made, if so. */
  denial(thread?: Thread): CallFailure | undefined {
    const limit = this.budget.reachedLimit(thread);
    // An agent that has finished within its budget is not stopped for want of a title.
    if (!thread?.housekeeping) this.#budgetSpent ??= limit;
    const reason = this.#stopReason ?? limit;
    return reason === undefined ? undefined : new CallFailure("rejected", 400, reason);
  }

  stopIfDue(): void {
    if (this.#stopReason) this.#stop.abort(new Error(this.#stopReason));
  }

  get #stopReason(): string | undefined {
    return this.watch.isFinal ? this.watch.fault?.message : (this.#budgetSpent ?? this.#replayHalt());
  }
}
