import { acrossModels } from "../plan/shard.ts";
import type { UnitKey } from "./records.ts";
import type { History } from "./summary.ts";

/** Whether its latest attempt would have gone the same way with any other model. */
export function holdsForAnyModel(history: History | undefined): boolean {
  return Boolean(history?.at(-1)?.anyModel);
}

/** For each unit that has no records and shows those of another model's unit instead, the id of that one. */
export function sharedResults(units: readonly UnitKey[], histories: ReadonlyMap<string, History>): Map<string, string> {
  const holders = units.filter(({ unit }) => holdsForAnyModel(histories.get(unit)));
  // Parts of a run that were made apart may each have one. The last to have run is then shown.
  const startOf = ({ unit }: UnitKey) => Date.parse(histories.get(unit)?.at(-1)?.measured?.startedAt ?? "");
  const sources = new Map(holders.sort((a, b) => startOf(a) - startOf(b)).map((key) => [acrossModels(key), key.unit]));
  const shared = new Map<string, string>();
  for (const key of sources.size > 0 ? units : []) {
    const source = !histories.has(key.unit) && sources.get(acrossModels(key));
    if (source) shared.set(key.unit, source);
  }
  return shared;
}
