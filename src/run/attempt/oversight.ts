import { stepsOf } from "../../catalog/steps.ts";
import type { Oversight } from "../../gateway/network/egress.ts";
import { accessOf, valuesOf } from "../../plan/grants.ts";
import type { Unit } from "../../plan/plan.ts";
import type { Phase } from "../run-audit.ts";
import type { RunServices } from "../services.ts";

/** An inspection's values are hidden in every phase, since it may leave them where a later step finds them. */
export function oversightOf(unit: Unit, phase: Phase, { audit }: RunServices): Oversight {
  const inspections = stepsOf(unit.task).flatMap(({ inspection }) => inspection ?? []);
  const { variables } = accessOf(unit.task, unit.harness, ...inspections);
  const secrets = variables.flatMap((variable) => Object.values(valuesOf([variable])));
  return { secrets, onRefusal: audit?.refusalsOf(unit, phase) };
}
