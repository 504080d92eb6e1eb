import type { Thread } from "../record/threads.ts";
import type { GatewayUnit, RunBudget } from "../unit.ts";
import { Allowance } from "./allowance.ts";
import { CallFailure } from "./call-failure.ts";
import { ProviderWatch } from "./provider-watch.ts";

/** Decides whether a unit may make another model call, and when its agent must be stopped. */
export class Admission {
  readonly allowance: Allowance;
  readonly watch: ProviderWatch;
  readonly #stop = new AbortController();
  readonly stopped = this.#stop.signal;
  readonly #runBudget: RunBudget | undefined;
  readonly #replayHalt: () => string | undefined;
  budgetSpent: string | undefined;

  constructor({ task, runBudget }: GatewayUnit, replayHalt: () => string | undefined) {
    this.allowance = new Allowance(task.budget);
    this.watch = new ProviderWatch(task.timeoutSeconds);
    this.#runBudget = runBudget;
    this.#replayHalt = replayHalt;
  }

  /** Throws a `CallFailure` if the call is refused. */
  admit(thread?: Thread): void {
    const spent = this.allowance.spent(thread);
    // An agent that has finished within its budget is not stopped for want of a title.
    if (!thread?.housekeeping) this.budgetSpent ??= spent;
    const refusal = this.#stopReason ?? spent;
    if (refusal) throw new CallFailure("rejected", 400, refusal);
    if (this.#runBudget?.admitsCall() === false) throw new CallFailure("rejected", 400, "The run's money is spent.");
  }

  stopIfDue(): void {
    if (this.#stopReason) this.#stop.abort(new Error(this.#stopReason));
  }

  get #stopReason(): string | undefined {
    return this.watch.isFinal ? this.watch.fault?.message : (this.budgetSpent ?? this.#replayHalt());
  }
}
