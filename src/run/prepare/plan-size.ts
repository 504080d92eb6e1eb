import { DATA_LIMIT, requireSize } from "../../catalog/text-file.ts";
import type { PlanRecord } from "../../results/records.ts";

/** Of a unit's JSON, beside its three names. */
const UNIT_BYTES = 75;

const LIMIT = { ...DATA_LIMIT, remedy: "Use filters to make several runs of it." };

/** A plan is written and read as one text. Long prompts or names can pass its limit before the limit on units does. */
export function requireStorable({ run, models, harnesses, tasks, units }: PlanRecord): void {
  let bytes = 0;
  for (const entry of [models, harnesses, tasks].flat()) bytes += Buffer.byteLength(JSON.stringify(entry));
  for (const { model, harness, task } of units) bytes += UNIT_BYTES + Buffer.byteLength(model + harness + task);
  requireSize(`The plan of the run "${run}"`, bytes, LIMIT);
}
