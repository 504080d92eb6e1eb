import { join } from "node:path";
import { loadCatalog } from "../../src/catalog/project.ts";
import { makePlan } from "../../src/plan/plan.ts";
import { RESULTS_FOLDER } from "../../src/results/run-folder.ts";
import { WorkedPairs } from "../../src/run/schedule/worked-pairs.ts";
import type { Project } from "./project.ts";

/** As if its default pairs had worked in an earlier run, or had not. Those that have start many units at once. */
export async function markPairs({ path }: Project, as: "worked" | "new"): Promise<void> {
  const worked = new WorkedPairs(join(path, RESULTS_FOLDER));
  for (const unit of makePlan(await loadCatalog(path, {})).units) worked.set(unit, as === "worked");
}
