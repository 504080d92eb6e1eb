import type { Company, Crowd } from "../crowd.ts";
import type { Unit } from "../plan/plan.ts";
import type { AttemptRecord } from "../results/records.ts";
import { runAttempt } from "./attempt/attempt.ts";
import { gradeAttempt, keepGrade } from "./grading/grading.ts";
import { recordingToContinue } from "./replay/continue.ts";
import type { RunServices } from "./services.ts";
import { stateAfter, stateOf, type UnitState } from "./unit-state.ts";

/** Takes a unit as far as it goes. Only what is missing is repeated, so a judge's error never pays for the agent again. */
export async function advance(
  unit: Unit,
  before: UnitState | undefined,
  services: RunServices & { crowd: Crowd },
  afresh = false,
): Promise<UnitState> {
  const { folder, crowd, signal } = services;
  let state = before ?? stateOf(unit.task);
  let attempt: AttemptRecord | undefined;
  let isAlone = false;

  for (let isFirst = true; !state.hasEvidence && !signal.aborted; isFirst = false) {
    const number = state.attempts + 1;
    const recording = afresh && isFirst ? undefined : await recordingToContinue(unit, state.attempts, folder);
    isAlone ||= Boolean(state.fault?.crowded ?? recording?.order.retimes);
    const run = (company: Company) => runAttempt(unit, number, { ...services, company }, recording);
    attempt = await (isAlone ? crowd.alone(run) : crowd.together(run));
    state = stateAfter(unit.task, state, attempt);
    // A host without the memory may well lack it for one unit too, so that is left to the user.
    const needsRoom = !isAlone && attempt.fault?.crowded && attempt.fault.crowded !== "memory";
    if (!needsRoom && !attempt.replay?.halted) break;
  }
  if (!state.hasEvidence) return state;

  const evidence = attempt ?? folder.readAttempt(unit.id, state.attempts);
  const grade = await keepGrade(folder, await gradeAttempt(unit.task, evidence, state.grades + 1, services));
  return grade ? stateAfter(unit.task, state, grade) : state;
}
