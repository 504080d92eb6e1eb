import { SOLUTION_FOLDER_PREFIX } from "../gateway/scripted/solution-script.ts";
import type { Mark } from "../grade/verdict.ts";
import { attemptOf, gradeOf, type StoredUnit, trajectoryOf } from "../results/stored-unit.ts";
import type { ShownCheck, UnitDetail } from "./data.ts";
import { type Disclosure, reasonToHide } from "./disclosure.ts";
import type { Publisher } from "./publisher.ts";
import { workOf } from "./work.ts";

/** An error's message is never published: it may hold an address, a path, or what a grader or judge printed. */
export function detailOf(unit: StoredUnit, disclosure: Disclosure, publisher: Publisher): UnitDetail {
  const { attribution } = unit;
  const hidden = (text: string) => (disclosure === "answers" ? publisher.clean(text) : undefined);
  // Even a check's name can be an answer: it is made from the file, row and field that the check looks for.
  const checkOf = ({ kind, category, weight, score, passed, name, detail }: Mark): ShownCheck => ({
    ...{ kind, category, weight, score, passed },
    name: hidden(name),
    detail: hidden(detail),
  });
  return {
    failure: attribution && { step: attribution.step, detail: hidden(attribution.detail) },
    checks: gradeOf(unit)?.verdict?.marks.map(checkOf) ?? [],
    work: reasonToHide(unit.entries.task, disclosure) ?? disclosedWork(unit, disclosure, publisher),
  };
}

function disclosedWork(unit: StoredUnit, disclosure: Disclosure, publisher: Publisher): UnitDetail["work"] {
  const attempt = attemptOf(unit);
  if (!attempt?.agent) return "none";
  const { model, harness } = unit.entries;
  const trajectory = trajectoryOf(unit);
  // A scripted model's mistakes use no part of the solution, so those units can be shown.
  const replaysSolution =
    model.scripted &&
    attempt.traffic.requests > 0 &&
    (!trajectory || JSON.stringify(trajectory).includes(SOLUTION_FOLDER_PREFIX));
  if (disclosure !== "answers" && (harness.readsSolution || replaysSolution)) return "solution";
  // What a harness prints after a fault is mostly that fault's message.
  return workOf(unit, attempt.fault ? undefined : attempt.agent, trajectory, publisher);
}
