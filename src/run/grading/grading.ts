import assert from "node:assert/strict";
import { needsJudge } from "../../catalog/grading/grading.ts";
import type { Task } from "../../catalog/tasks/task.ts";
import type { Evidence } from "../../grade/evidence.ts";
import { findViolation, type GradingServices, gradeEvidence } from "../../grade/grade.ts";
import type { Verdict } from "../../grade/verdict.ts";
import { DamageError } from "../../results/damage.ts";
import { type AttemptRecord, type GradeRecord, judgeUsageOf, RECORD_FORMAT } from "../../results/records.ts";
import type { RunFolder } from "../../results/run-folder.ts";
import { unlessAborted } from "../../support/abort.ts";
import type { Company, Crowd } from "../../support/crowd.ts";
import { UnitError } from "../../support/errors.ts";
import { MATRIX_VERSION } from "../../support/version.ts";
import { dearestJudgeOf } from "../schedule/run-budget.ts";
import { faultOf, type RunServices, type UnitBackend } from "../services.ts";

export type GradedTask = Task & { digest: string; gradingDigest: string };

export interface GradingContext extends Omit<RunServices, "backend"> {
  /** Most grading needs none, and so no engine. */
  backend: UnitBackend | undefined;
  /** Absent where nothing else runs. */
  crowd?: Crowd;
  /** Whether an attempt with a fault may yet go on from its recording, and so may yet put back a file that it moved. */
  mayGoOn?: boolean;
}

/** Grades an attempt from its saved evidence. One that ended in a fault keeps that fault, unless it was unsafe. */
export async function gradeAttempt(
  task: GradedTask,
  attempt: AttemptRecord,
  grade: number,
  services: GradingContext,
): Promise<GradeRecord> {
  const { folder, crowd, runBudget, signal } = services;
  const startedAt = Date.now();
  const examine = (company?: Company) =>
    unlessAborted(verdictOn(task, attempt, grade, { ...services, company }), signal).then(
      (verdict) => (verdict ? { verdict, fault: null } : { verdict: null, fault: attempt.fault }),
      (error) => ({ verdict: null, fault: faultOf(error, signal) }),
    );
  const conclude = async () => {
    const outcome = await (crowd ? crowd.together(examine) : examine());
    return recordOf(crowd && !attempt.fault && outcome.fault?.crowded ? await crowd.alone(examine) : outcome);
  };
  const recordOf = (outcome: Pick<GradeRecord, "verdict" | "fault">): GradeRecord => ({
    format: RECORD_FORMAT,
    run: folder.run,
    unit: attempt.unit,
    attempt: attempt.attempt,
    grade,
    gradedAt: new Date().toISOString(),
    durationMs: Date.now() - startedAt,
    gradingDigest: task.gradingDigest,
    matrixVersion: MATRIX_VERSION,
    ...outcome,
  });
  const model = !attempt.fault && needsJudge(task.grading) && dearestJudgeOf(services.judges);
  if (!runBudget || !model) return conclude();
  return runBudget
    .pay({ model, purpose: "grade", signal }, conclude, (record) => judgeUsageOf(record)?.costUsd ?? 0)
    .catch((error) => recordOf({ verdict: null, fault: faultOf(error, signal) }));
}

async function verdictOn(
  task: GradedTask,
  attempt: AttemptRecord,
  grade: number,
  context: GradingContext,
): Promise<Verdict | undefined> {
  const services = gradingServices(task, context);
  const { folder, mayGoOn } = context;
  if (!attempt.fault) return gradeEvidence(task, await evidenceFor(task, attempt, grade, folder), services);

  // A replay that diverged may have ended before what an earlier attempt did.
  for (let number = attempt.attempt; number > (mayGoOn ? attempt.attempt - 1 : 0); number--) {
    const faulty = number === attempt.attempt ? attempt : folder.readAttempt(attempt.unit, number);
    const { agent, fault } = faulty;
    // An agent whose end was not seen has left no workspace, or only a part of one.
    const hasWorkspace =
      agent !== null && agent.stop?.cause !== "workspace_limit" && (!mayGoOn || fault?.cause === "grader");
    const evidence = hasWorkspace ? await evidenceFor(task, faulty, grade, folder) : folder.evidenceOf(faulty);
    const violation = await findViolation(task, evidence, services, hasWorkspace);
    if (violation) return violation;
  }
  return undefined;
}

/** Evidence that is graded again may have lain for months, so all of it is looked at first, whatever the checks read. */
async function evidenceFor(
  task: GradedTask,
  attempt: AttemptRecord,
  grade: number,
  folder: RunFolder,
): Promise<Evidence> {
  const evidence = folder.evidenceOf(attempt);
  const { taskDigest } = attempt.provenance;
  try {
    if (grade > 1) {
      using _whole = folder.openWorkspace(attempt.unit, attempt.attempt, task.environment.workspace);
      await Promise.all([evidence.trajectory(), evidence.inspections?.()]);
    }
    return taskDigest === task.digest ? evidence : { ...evidence, start: folder.readStart(taskDigest).files };
  } catch (error) {
    throw error instanceof DamageError ? new UnitError("grader", error.message) : error;
  }
}

/** A grading that was cut off leaves no record, and gives nothing. */
export async function keepGrade(folder: RunFolder, record: GradeRecord): Promise<GradeRecord | undefined> {
  if (record.fault?.cause === "interrupted") return undefined;
  await folder.saveGrade(record);
  return record;
}

function gradingServices(
  { environment }: GradedTask,
  { backend, gateway, judges, folder, company, signal }: GradingContext,
): GradingServices {
  return {
    company,
    async startSandbox() {
      assert(backend, "a check that starts a sandbox must be known to needsSandbox");
      const image = await backend.images.sandboxImage(environment.image);
      return backend.start({ image, resources: environment.resources, signal });
    },
    judges: judges.map((model) => ({ model, connect: () => gateway.clientFor(model) })),
    cachePath: folder.verdictCachePath,
  };
}
