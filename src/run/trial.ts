import { mkdtempDisposableSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Harness } from "../catalog/harnesses/harness.ts";
import { type ModelCatalog, readModels } from "../catalog/models/model.ts";
import type { Task } from "../catalog/tasks/task.ts";
import type { Evidence } from "../grade/evidence.ts";
import type { Grants } from "../plan/grants.ts";
import { makePlan, type Unit } from "../plan/plan.ts";
import type { AttemptRecord, GradeRecord } from "../results/records.ts";
import { RunFolder } from "../results/run-folder.ts";
import { assetPath } from "../support/paths.ts";
import { type PreparedRun, preparePlan } from "./prepare/prepare.ts";
import { executeRun, type RunWatcher } from "./run.ts";

export type TrialOptions = RunWatcher & Required<Pick<PreparedRun, "concurrency" | "sandbox">> & { grants?: Grants };

export interface TrialSubjects {
  harnesses: Harness[];
  tasks: Task[];
  /** With the models to use instead of the faultless scripted one. */
  catalog?: ModelCatalog;
}

export interface TrialResult {
  unit: Unit;
  /** Absent if the unit never started. */
  attempt?: AttemptRecord;
  grades: GradeRecord[];
  evidence?: Evidence;
}

/** Disposing of it deletes the evidence. */
export interface Trial extends Disposable {
  results: TrialResult[];
}

/** A run that tests harnesses, pairs or tasks themselves. Its results are not kept. */
export async function openTrial(subjects: TrialSubjects, options: TrialOptions, gradings = 1): Promise<Trial> {
  const { catalog = faultlessCatalog(), harnesses, tasks } = subjects;
  const plan = makePlan({ ...catalog, harnesses, tasks, judges: [], refused: [] }, 1, options.grants);

  using cleanup = new DisposableStack();
  const scratch = cleanup.use(mkdtempDisposableSync(join(tmpdir(), "matrix-trial-")));
  const folder = new RunFolder(join(scratch.path, "results"), "trial");
  using run = await preparePlan(plan, folder, { ...options, project: "." });
  await executeRun(run, options);
  const todo = plan.units.filter(({ id }) => run.states.get(id)?.hasEvidence);
  for (let grading = 2; grading <= gradings; grading++) await executeRun({ ...run, todo }, options);

  const saved = folder.latestRecords();
  const results = plan.units.map((unit): TrialResult => {
    const latest = saved.get(unit.id);
    const attempt = latest && folder.readAttempt(unit.id, latest.attempt);
    const grades = Array.from({ length: latest?.grade ?? 0 }, (_, index) =>
      folder.readGrade(unit.id, latest?.attempt ?? 1, index + 1),
    );
    return { unit, attempt, grades, evidence: attempt && folder.evidenceOf(attempt) };
  });
  return Object.assign(cleanup.move(), { results });
}

function faultlessCatalog(): ModelCatalog {
  const shipped = readModels(assetPath("models.yaml"));
  const models = shipped.models.filter((model) => model.api === "scripted" && model.mistake_rate === 0).slice(0, 1);
  return { ...shipped, models };
}
