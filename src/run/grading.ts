import { join } from "node:path";
import { type GradingServices, gradeEvidence } from "../grade/grade.ts";
import type { PlannedTask } from "../plan/plan.ts";
import { type AttemptRecord, type GradeRecord, RECORD_FORMAT } from "../results/records.ts";
import { MATRIX_VERSION } from "../version.ts";
import { faultOf, type RunServices, unlessStopped } from "./services.ts";

/** Grades an attempt from its saved evidence, and saves the grade. */
export async function gradeAttempt(
  task: PlannedTask,
  attempt: AttemptRecord,
  grade: number,
  services: RunServices,
): Promise<GradeRecord> {
  const { folder, signal } = services;
  const startedAt = Date.now();
  const grading = gradeEvidence(task, folder.evidenceOf(attempt), gradingServices(task, services));
  const outcome = await unlessStopped(grading, signal).then(
    (verdict) => ({ verdict, fault: null }),
    (error) => ({ verdict: null, fault: faultOf(error, signal) }),
  );
  const record: GradeRecord = {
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
  };
  services.purse?.pay(record.verdict?.judgeUsage?.costUsd ?? 0);
  if (record.fault?.cause !== "interrupted") await folder.saveGrade(record);
  return record;
}

function gradingServices(
  { environment }: PlannedTask,
  { backend, gateway, judges, folder, signal }: RunServices,
): GradingServices {
  return {
    async startSandbox() {
      const image = await backend.images.sandboxImage(environment.image);
      return backend.start({ image, resources: environment.resources, signal });
    },
    judges: judges.map((model) => ({ model, connect: () => gateway.clientFor(model) })),
    cachePath: join(folder.resultsPath, "cache", "verdicts"),
  };
}
