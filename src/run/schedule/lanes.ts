import { lowestLimit, providerOf } from "../../catalog/model.ts";
import type { Plan, Unit } from "../../plan/plan.ts";
import type { Lane } from "./scheduler.ts";

/** A unit beyond its provider's limit would only sit in a sandbox and wait. */
export function lanesOf(plan: Plan, todo: readonly Unit[]): Lane<{ unit: Unit; order: number }>[] {
  const jobs = Map.groupBy(
    todo.map((unit, order) => ({ unit, order })),
    ({ unit }) => unit.model,
  );
  return [...jobs].map(([model, jobs]) => {
    const provider = providerOf(model);
    const sharing = plan.models.filter((other) => providerOf(other) === provider);
    return { jobs, provider, limit: lowestLimit(sharing, "concurrency") };
  });
}
