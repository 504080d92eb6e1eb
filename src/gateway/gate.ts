import { Allowance } from "./allowance.ts";
import { Failure } from "./failure.ts";
import { ProviderWatch } from "./provider-watch.ts";
import type { Thread } from "./record/threads.ts";
import type { GatewayUnit, Purse } from "./unit.ts";

/** Decides whether a unit may make another model call, and when its agent must be stopped. */
export class Gate {
  readonly allowance: Allowance;
  readonly watch: ProviderWatch;
  readonly #stop = new AbortController();
  readonly stopped = this.#stop.signal;
  readonly #purse: Purse | undefined;
  readonly #replayHalt: () => string | undefined;
  budgetSpent: string | undefined;

  constructor({ task, purse }: GatewayUnit, replayHalt: () => string | undefined) {
    this.allowance = new Allowance(task.budget);
    this.watch = new ProviderWatch(task.timeoutSeconds);
    this.#purse = purse;
    this.#replayHalt = replayHalt;
  }

  /** Throws a `Failure` if the call is refused. */
  admit(thread?: Thread): void {
    const spent = this.allowance.spent(thread);
    // An agent that has finished within its budget is not stopped for want of a title.
    if (!thread?.housekeeping) this.budgetSpent ??= spent;
    const refusal = this.#stopReason ?? spent;
    if (refusal) throw new Failure("rejected", 400, refusal);
    if (this.#purse?.admitsCall() === false) throw new Failure("rejected", 400, "The run's money is spent.");
  }

  stopIfDue(): void {
    if (this.#stopReason) this.#stop.abort(new Error(this.#stopReason));
  }

  get #stopReason(): string | undefined {
    return this.watch.isFinal ? this.watch.fault?.message : (this.budgetSpent ?? this.#replayHalt());
  }
}
