import { prohibitionsOf } from "../grade/grade.ts";
import type { Unit } from "../plan/plan.ts";
import type { AttemptRecord } from "../results/records.ts";
import type { Company, Crowd } from "../support/crowd.ts";
import { runAttempt } from "./attempt/attempt.ts";
import { gradeAttempt, keepGrade } from "./grading/grading.ts";
import { ranAsDefinedNow, recordingToContinue } from "./replay/continue.ts";
import type { DiskGate } from "./schedule/disk-gate.ts";
import type { RunServices } from "./services.ts";
import { stateAfter, stateOf, type UnitState } from "./unit-state.ts";

/**
 * What becomes of an attempt that other units crowded on the host. It is replayed `alone` at once, or one may `leave` it
 * for later. Its first replay can then `share` a quiet host.
 */
export type WhenCrowded = "alone" | "leave" | "share";

/** Takes a unit as far as it goes. Only what is missing is repeated, so a judge's error never pays for the agent again. */
export async function advance(
  unit: Unit,
  before: UnitState | undefined,
  services: RunServices & { crowd: Crowd; disk: DiskGate; onAlone(unit: Unit): void },
  { afresh, whenCrowded }: { afresh?: boolean; whenCrowded: WhenCrowded },
): Promise<UnitState> {
  const { folder, crowd, signal } = services;
  let state = before ?? stateOf(unit.task);
  const grade = async (attempt: AttemptRecord, mayGoOn = false) => {
    // An attempt that ended in a fault is graded only to see whether it was unsafe.
    const mayBeUnsafe = prohibitionsOf(unit.task).length > 0 && ranAsDefinedNow(attempt, unit);
    if (!state.hasEvidence && !mayBeUnsafe) return;
    const record = await gradeAttempt(unit.task, attempt, state.grades + 1, { ...services, mayGoOn });
    const isKept = (state.hasEvidence || record.verdict) && (await keepGrade(folder, record));
    if (isKept) state = stateAfter(unit.task, state, record);
  };
  const latest = () => folder.readAttempt(unit.id, state.attempts);

  if (state.hasEvidence) await grade(latest());
  for (let isFirst = true, isAlone = false; state.needs === "attempt" && !signal.aborted; isFirst = false) {
    const recording = afresh && isFirst ? undefined : await recordingToContinue(unit, state.attempts, folder);
    // A fresh start must not wipe out a violation.
    if (!recording && state.attempts > 0) await grade(latest());
    if (state.needs !== "attempt" || signal.aborted) break;

    const crowded = state.fault?.crowded ?? recording?.order.retimes;
    isAlone ||= crowded !== undefined && !(isFirst && whenCrowded === "share");
    if (isAlone) services.onAlone(unit);
    const number = state.attempts + 1;
    const run = async (company: Company) => {
      using _room = crowded === "disk" ? await services.disk.clearFor(unit) : undefined;
      return await runAttempt(unit, number, { ...services, company }, recording);
    };
    const attempt = await (isAlone ? crowd.alone(run) : crowd.together(run));
    state = stateAfter(unit.task, state, attempt);
    await grade(attempt, true);

    if (whenCrowded === "leave" && !isAlone && attempt.fault?.crowded === "host") break;
    const hadOwnClock = isAlone && (!recording || recording.order.retimes || attempt.fault?.crowded === "disk");
    // A host that ran out of memory may lack it for one unit too, so that error is left for the user to see.
    const needsRoom = !hadOwnClock && attempt.fault?.crowded && attempt.fault.crowded !== "memory";
    if (!needsRoom && !attempt.replay?.halted) break;
  }
  return state;
}
