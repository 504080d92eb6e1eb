import type { Unit } from "../../plan/plan.ts";
import type { UnitState } from "../unit-state.ts";

/** Decides from the results so far which units are no longer worth running. */
export interface StoppingRule {
  /** The order in which it needs the units to run. */
  readonly rounds: readonly Unit[][];
  /** Called for each unit that has a score or an error, from this start of the run or an earlier one. */
  record(unit: Unit, state: UnitState): void;
  reasonAgainst(unit: Unit): string | undefined;
}

/** Tells the rule what earlier starts of the run found, and gives the units that are left in its order. */
export function resumeRule(rule: StoppingRule, todo: readonly Unit[], states: ReadonlyMap<string, UnitState>): Unit[] {
  const left = new Set(todo);
  const units = rule.rounds.flat();
  for (const unit of units) {
    const state = states.get(unit.id);
    if (state && !left.has(unit)) rule.record(unit, state);
  }
  return units.filter((unit) => left.has(unit));
}
