import type { Gateway } from "../gateway/gateway.ts";
import { pairOf, type Unit } from "../plan/plan.ts";
import type { CostLimit } from "./cost-limit.ts";
import type { StoppingRule } from "./stopping-rule.ts";
import type { UnitState } from "./unit-state.ts";

const HARNESS_FAULTS_IN_A_ROW = 3;
/** An engine that is restarting fails every unit in flight, so it is allowed more than a harness. */
const SANDBOX_FAULTS_IN_A_ROW = 20;

const COST_LIMIT_REASON = "Starting no more units: they would take the run past its --max-cost.";

/** Holds back units that would only repeat a fault, overspend or change no decision. They stay pending, and the others go on. */
export class Brakes {
  /** Fires when even the units in flight must stop. */
  readonly emergency: AbortSignal;
  readonly #gateway: Gateway;
  readonly #costLimit: CostLimit | undefined;
  readonly #rule: StoppingRule | undefined;
  readonly #onHold: (reason: string) => void;
  readonly #reasonsGiven = new Set<string>();
  readonly #harnessFaults = new Map<string, number>();
  #sandboxFaults = 0;

  constructor(
    gateway: Gateway,
    costLimit: CostLimit | undefined,
    rule: StoppingRule | undefined,
    onHold: (reason: string) => void,
  ) {
    this.#gateway = gateway;
    this.#costLimit = costLimit;
    this.#rule = rule;
    this.#onHold = onHold;
    this.emergency = costLimit?.reached ?? new AbortController().signal;
    this.emergency.addEventListener("abort", () => this.#hold(COST_LIMIT_REASON));
  }

  /** Whether the unit may start. Grading what was already paid for is never held back. */
  admit(unit: Unit, before: UnitState | undefined): boolean {
    if (before?.hasEvidence) return true;
    const reason = this.#rule?.reasonAgainst(unit) ?? this.#reasonAgainst(unit);
    if (reason) this.#hold(reason);
    else this.#costLimit?.unitStarted();
    return !reason;
  }

  record(unit: Unit, before: UnitState | undefined, state: UnitState): void {
    const { fault, costUsd } = state;
    this.#rule?.record(unit, state);
    if (before?.hasEvidence) return;
    this.#costLimit?.unitEnded(costUsd ?? 0);
    const pair = pairOf(unit);
    if (fault?.cause === "harness") this.#harnessFaults.set(pair, (this.#harnessFaults.get(pair) ?? 0) + 1);
    if (fault?.cause === "sandbox") this.#sandboxFaults++;
    if (fault) return;
    this.#harnessFaults.delete(pair);
    this.#sandboxFaults = 0;
  }

  #reasonAgainst(unit: Unit): string | undefined {
    const { model, harness } = unit;
    if (this.#sandboxFaults >= SANDBOX_FAULTS_IN_A_ROW) {
      return `Starting no more units: ${SANDBOX_FAULTS_IN_A_ROW} sandboxes in a row failed. Try \`matrix doctor\`.`;
    }
    if ((this.#harnessFaults.get(pairOf(unit)) ?? 0) >= HARNESS_FAULTS_IN_A_ROW) {
      return `Starting no more units of ${pairOf(unit)}: it gets no reply from its model. Try \`matrix harness check ${harness.name}\`.`;
    }
    if (this.#costLimit && !this.#costLimit.allowsAnother) return COST_LIMIT_REASON;
    const refusal = harness.api === "none" ? undefined : this.#gateway.refusal(model);
    return refusal && `Starting no more units of ${model.name}: ${refusal}`;
  }

  #hold(reason: string): void {
    if (!this.#reasonsGiven.has(reason)) this.#onHold(reason);
    this.#reasonsGiven.add(reason);
  }
}
