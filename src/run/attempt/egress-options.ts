import { stepsOf } from "../../catalog/tasks/task.ts";
import type { EgressOptions } from "../../gateway/network/egress.ts";
import { accessOf, valuesOf } from "../../plan/grants.ts";
import type { Unit } from "../../plan/plan.ts";
import type { Phase } from "../run-audit.ts";
import type { RunServices } from "../services.ts";

/** An inspection's values are hidden in every phase, since it may leave them where a later step finds them. */
export function egressOptionsOf(unit: Unit, phase: Phase, { audit }: RunServices): EgressOptions {
  const inspections = stepsOf(unit.task).flatMap(({ inspection }) => inspection ?? []);
  const { variables } = accessOf(unit.task, unit.harness, ...inspections);
  const secrets = variables.flatMap((variable) => Object.values(valuesOf([variable])));
  return { secrets, onRefusal: audit?.refusalsOf(unit, phase) };
}
