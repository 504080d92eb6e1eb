import { mkdtempDisposableSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { assetPath } from "../assets.ts";
import type { Harness } from "../catalog/harness.ts";
import { readModels } from "../catalog/model.ts";
import type { Task } from "../catalog/task.ts";
import type { Evidence } from "../grade/evidence.ts";
import type { Grants } from "../plan/grants.ts";
import { makePlan, type Unit } from "../plan/plan.ts";
import type { AttemptRecord, GradeRecord } from "../results/records.ts";
import { RunFolder } from "../results/run-folder.ts";
import { preflight } from "./preflight.ts";
import { preparePlan } from "./prepare.ts";
import { executeRun, type RunOptions } from "./run.ts";

export type TrialOptions = RunOptions & { grants?: Grants };

export interface TrialResult {
  unit: Unit;
  /** Absent if the unit never started. */
  attempt?: AttemptRecord;
  grade?: GradeRecord;
  evidence?: Evidence;
}

/** A run that tests harnesses or tasks themselves. It uses the faultless scripted model, and its results are not kept. */
export async function runTrial<Finding>(
  subjects: { harnesses: Harness[]; tasks: Task[] },
  options: TrialOptions,
  examine: (result: TrialResult) => Promise<Finding>,
): Promise<Finding[]> {
  const shipped = readModels(assetPath("models.yaml"));
  const models = shipped.models.filter((model) => model.api === "scripted" && model.mistake_rate === 0).slice(0, 1);
  const plan = makePlan({ ...shipped, ...subjects, models, judges: [], refused: [] }, 1, options.grants);
  preflight(plan, plan.units, { needsPrices: false });

  using scratch = mkdtempDisposableSync(join(tmpdir(), "matrix-trial-"));
  const folder = new RunFolder(join(scratch.path, "results"), "trial");
  using run = await preparePlan(plan, folder);
  await executeRun(run, options);

  const findings: Finding[] = [];
  for (const unit of plan.units) {
    const state = run.states.get(unit.id);
    const attempt = state && folder.readAttempt(unit.id, 1);
    const grade =
      state?.gradingDigest && state.fault?.cause !== "interrupted" ? folder.readGrade(unit.id, 1, 1) : undefined;
    findings.push(await examine({ unit, attempt, grade, evidence: attempt && folder.evidenceOf(attempt) }));
  }
  return findings;
}
