import { join } from "node:path";
import { compare } from "../analysis/compare/compare.ts";
import { gate } from "../analysis/compare/gate.ts";
import { loadBaseline, saveBaseline } from "../analysis/load/baseline-file.ts";
import { readGatePolicy } from "../analysis/load/gate-file.ts";
import { loadDataset } from "../analysis/load/load-dataset.ts";
import { loadRun } from "../analysis/load/load-units.ts";
import { parseFilter } from "../analysis/select.ts";
import { pickSubset, SUBSET_COLUMNS } from "../analysis/subset.ts";
import { findYaml } from "../catalog/files/definition-file.ts";
import type { PlanRecord } from "../results/records.ts";
import { RESULTS_FOLDER, RunFolder } from "../results/run-folder.ts";
import { InputError } from "../support/errors.ts";

/** Saves a run, by default the newest, and counts its units that have no score. */
export async function makeBaseline(project: string, name: string, run: string | undefined) {
  const results = await loadRun(join(project, RESULTS_FOLDER), run);
  const unscored = results.units.filter(({ status }) => status !== "scored").length;
  if (unscored === results.units.length) throw new InputError(`Run ${results.run} has no score yet. Resume it first.`);
  return { run: results.run, path: await saveBaseline(project, name, results), unscored };
}

/** A small set of tasks to gate on, picked from past results. */
export async function subsetOf(project: string, size: number, where?: string[]) {
  const dataset = await loadDataset(join(project, RESULTS_FOLDER), SUBSET_COLUMNS);
  const subset = pickSubset(dataset, size, where?.map(parseFilter));
  if (subset.tasks.length === 0) throw new InputError("--where: no task meets every filter. Drop one of them.");
  return subset;
}

export interface GateRequest {
  project: string;
  /** A saved baseline, or another run. */
  baseline?: string;
  /** The newest by default. */
  run?: string;
  /** The file of floors and policy. */
  gate?: string;
  failOnRegression?: boolean;
}

export async function gateRun({ project, baseline, run, ...request }: GateRequest) {
  const resultsPath = join(project, RESULTS_FOLDER);
  const policy = readGatePolicy(request.gate ?? findYaml(project, "gate"));
  if (request.failOnRegression) policy.regressions = "fail";
  if (policy.regressions === "fail" && !baseline) {
    throw new InputError(
      "Regressions are set to fail, but there is nothing to compare with. Name a baseline or a run.",
    );
  }
  const candidate = await loadRun(resultsPath, run);
  const earlier = baseline ? await loadBaseline(project, resultsPath, baseline) : undefined;
  if (earlier && !earlier.path && !run && baseline === candidate.run) {
    throw new InputError(`${baseline} is itself the newest run. Name the baseline first, then the run to gate.`);
  }

  const comparison = earlier && compare(earlier.baseline, candidate);
  const result = gate(candidate, policy, comparison);
  const repeats = result.verdict === "undecided" && comparison?.repeatsToSettle;
  const settlement = repeats
    ? {
        plan: new RunFolder(resultsPath, candidate.run).readPlan() as PlanRecord,
        repeats,
        runs: RunFolder.list(resultsPath).map((folder) => folder.run),
      }
    : undefined;
  return { run: candidate.run, baselinePath: earlier?.path, result, comparison, settlement };
}
