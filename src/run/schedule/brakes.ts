import type { Gateway } from "../../gateway/gateway.ts";
import { pairOf, type Unit } from "../../plan/plan.ts";
import { remembered } from "../../support/remembered.ts";
import type { UnitState } from "../unit-state.ts";
import type { RunBudget } from "./run-budget.ts";

const HARNESS_FAULTS_IN_A_ROW = 3;
/** An engine that is restarting fails every unit in flight, so it is allowed more than a harness. */
const SANDBOX_FAULTS_IN_A_ROW = 20;
/** Of a judge that tasks call. It fails only once the agent has been paid for. */
const JUDGE_FAULTS_IN_A_ROW = 5;

const COST_LIMIT_REASON = "Leaving pending the units that would take the run past its --max-cost.";

/** Knows of units that are not worth starting, as a stopping rule does. */
interface Objector {
  reasonAgainst(unit: Unit): string | undefined;
}

/** Holds back units that would only repeat a fault, overspend or change no decision. They stay pending, and the others go on. */
export class Brakes {
  readonly #gateway: Gateway;
  readonly #runBudget: RunBudget | undefined;
  readonly #objectors: readonly (Objector | undefined)[];
  readonly #onHold: (reason: string) => void;
  readonly #reasonsGiven = new Set<string>();
  readonly #harnessFaults = new Map<string, FaultStreak>();
  readonly #sandboxFaults = new FaultStreak(SANDBOX_FAULTS_IN_A_ROW);
  readonly #judgeFaults = new FaultStreak(JUDGE_FAULTS_IN_A_ROW);

  constructor(
    gateway: Gateway,
    runBudget: RunBudget | undefined,
    objectors: readonly (Objector | undefined)[],
    onHold: (reason: string) => void,
  ) {
    this.#gateway = gateway;
    this.#runBudget = runBudget;
    this.#objectors = objectors;
    this.#onHold = onHold;
  }

  /** Whether the unit may start. Only a judge's cost holds back the grading of what was already paid for. */
  admit(unit: Unit, before: UnitState | undefined): boolean {
    const against = before?.hasEvidence ? undefined : this.#reasonAgainst(unit);
    const reason = against ?? (this.#runBudget?.covers(unit) === false ? COST_LIMIT_REASON : undefined);
    if (reason) this.#hold(reason);
    return !reason;
  }

  record(unit: Unit, before: UnitState | undefined, state: UnitState): void {
    const { fault } = state;
    if (before?.hasEvidence) return;
    const failedBefore = before?.fault?.cause === fault?.cause;
    if (fault?.cause === "harness") this.#harnessFaultsOf(unit).add(unit, failedBefore);
    if (fault?.cause === "sandbox") this.#sandboxFaults.add(unit, failedBefore);
    if (unit.task.sandboxJudge && state.hasEvidence) this.#judgeFaults.end();
    else if (fault?.cause === "judge" && !state.hasEvidence) this.#judgeFaults.add(unit, failedBefore);
    if (fault) return;
    this.#harnessFaultsOf(unit).end();
    this.#sandboxFaults.end();
  }

  #harnessFaultsOf(unit: Unit): FaultStreak {
    return remembered(this.#harnessFaults, pairOf(unit), () => new FaultStreak(HARNESS_FAULTS_IN_A_ROW));
  }

  #reasonAgainst(unit: Unit): string | undefined {
    const objection = this.#objectors.map((each) => each?.reasonAgainst(unit)).find(Boolean);
    if (objection) return objection;
    const { model, harness, task } = unit;
    const noMore = (scope: "all" | "task") => `Starting no more units${scope === "task" ? ` on ${task.id}` : ""}`;
    const sandboxScope = this.#sandboxFaults.stops(unit);
    if (sandboxScope) {
      return `${noMore(sandboxScope)}: ${SANDBOX_FAULTS_IN_A_ROW} sandboxes in a row failed. Try \`matrix doctor\`.`;
    }
    const harnessScope = this.#harnessFaultsOf(unit).stops(unit);
    if (harnessScope) {
      return `${noMore(harnessScope)} for ${pairOf(unit)}: it gets no reply from its model. Try \`matrix harness check ${harness.name}\`.`;
    }
    const judgeScope = task.sandboxJudge && this.#judgeFaults.stops(unit);
    if (judgeScope) {
      return `${noMore(judgeScope)} that call the judge: ${JUDGE_FAULTS_IN_A_ROW} in a row got no reply. Their errors say why.`;
    }
    const refusal = harness.api === "none" ? undefined : this.#gateway.refusal(model);
    return refusal && `Starting no more units of ${model.name}: ${refusal}`;
  }

  #hold(reason: string): void {
    if (!this.#reasonsGiven.has(reason)) this.#onHold(reason);
    this.#reasonsGiven.add(reason);
  }
}

/** Fewer tasks than this may be broken themselves, and say nothing of the others. */
const TASKS_TO_STOP_ALL = 3;

/** Faults of one cause with no success between them. */
class FaultStreak {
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
