import { dirname } from "node:path";
import { auxiliaryModelsOf } from "../../catalog/harnesses/auxiliary-models.ts";
import { Gateway } from "../../gateway/gateway.ts";
import { gradingDigest } from "../../plan/fingerprint.ts";
import { buildGrantsOf } from "../../plan/grants.ts";
import type { Unit } from "../../plan/plan.ts";
import type { AttemptRecord } from "../../results/records.ts";
import { newReplayFolder } from "../../results/replay-folder.ts";
import type { RunFolder } from "../../results/run-folder.ts";
import { lockRun } from "../../results/run-lock.ts";
import { openBackend } from "../../sandbox/open.ts";
import type { SandboxSettings } from "../../sandbox/settings.ts";
import { UnitError } from "../../support/errors.ts";
import { runAttempt } from "../attempt/attempt.ts";
import { gradeAttempt, keepGrade } from "../grading/grading.ts";
import { checkBuilds } from "../prepare/check-builds.ts";
import { planRecordOf } from "../prepare/plan-record.ts";
import { restsOnJudge, withoutJudge } from "../prepare/without-judges.ts";
import type { RunWatcher } from "../run.ts";
import { RunAudit } from "../run-audit.ts";
import type { RunServices } from "../services.ts";
import type { PlannedReplay } from "./plan-replay.ts";

/** A judge's verdict is used only if it is in the cache, as it is for the very same evidence. */
class UnpaidGateway extends Gateway {
  override clientFor(): never {
    throw new UnitError("judge", "A replay pays no judge. To have it judged, give its last step as --from-step.");
  }

  override openJudge(): never {
    return this.clientFor();
  }
}

/** Runs and grades the replay, as a run of its own beside the results. */
export async function runReplay(
  { plan, unit, recording, judge }: PlannedReplay,
  resultsPath: string,
  { sandbox, signal, onEvent }: RunWatcher & { sandbox?: SandboxSettings },
): Promise<RunFolder> {
  const folder = newReplayFolder(resultsPath, recording.of.unit);
  using lock = await lockRun(folder);
  const settings = { ...sandbox, ...buildGrantsOf(plan.grants), project: dirname(resultsPath) };
  await using backend = await openBackend(lock.owner, settings, onEvent);
  await checkBuilds(backend.images, [unit], signal);
  await folder.savePlan(planRecordOf(folder, plan, { judge }));

  const isFree = recording.order.mode === "repeat";
  const models = [unit.model, ...plan.judges, ...auxiliaryModelsOf(unit.harness, plan.entries)];
  await using gateway = isFree ? new UnpaidGateway(models) : new Gateway(models);
  const audit = new RunAudit({ resultsPath, run: folder.run }, "replay", plan.grants);
  const services: RunServices = { folder, backend, gateway, judges: plan.judges, audit, signal };
  await audit.during({ detail: `of ${recording.of.unit} in ${recording.of.run}` }, signal, async () => {
    const attempt = await runAttempt(unit, 1, services, recording);
    if (!attempt.fault) await grade(unit, attempt, services);
  });
  await backend.removeLeftovers();
  return folder;
}

/** Where the judge gives no verdict, an earlier grade of the checks alone still lets those be compared. */
async function grade({ task }: Unit, attempt: AttemptRecord, services: RunServices): Promise<void> {
  const whole = await gradeAttempt(task, attempt, 1, services);
  const hasChecks = whole.fault?.cause === "judge" && !restsOnJudge(task);
  if (hasChecks) {
    const checksAlone = { ...task, ...withoutJudge(task), gradingDigest: gradingDigest(withoutJudge(task), []) };
    await keepGrade(services.folder, await gradeAttempt(checksAlone, attempt, 1, services));
  }
  await keepGrade(services.folder, { ...whole, grade: hasChecks ? 2 : 1 });
}
