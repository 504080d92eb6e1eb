import { SOLUTION_FOLDER_PREFIX } from "../gateway/scripted/solution-script.ts";
import type { Mark } from "../grade/verdict.ts";
import type { AttemptRecord } from "../results/records.ts";
import type { RunFolder } from "../results/run-folder.ts";
import type { Check, UnitDetail } from "./data.ts";
import { type Publisher, readTrajectory, workOf } from "./work.ts";

/** How much of each unit is published. */
export type Disclosure = "scores" | "work" | "answers";

export interface UnitSource {
  folder: RunFolder;
  unit: string;
  attempt: number | null;
  grade: number | null;
  scripted: boolean;
  readsSolution: boolean;
}

/** An error's message is never published: it may hold an address, a path, or what a grader or judge printed. */
export function detailOf(source: UnitSource, disclosure: Disclosure, publisher: Publisher): UnitDetail {
  const { folder, unit, attempt, grade } = source;
  if (attempt === null) return { stopped: null, checks: [], work: "none" };
  const record = folder.readAttempt(unit, attempt);
  const marks = grade === null ? [] : (folder.readGrade(unit, attempt, grade).verdict?.marks ?? []);
  return {
    stopped: record.agent?.stop?.message ?? null,
    checks: marks.map((mark) => checkOf(mark, disclosure, publisher)),
    work: disclosedWork(source, record, disclosure, publisher),
  };
}

/** Even a name can be an answer: it is made from the file, row and field that the check looks for. */
function checkOf(mark: Mark, disclosure: Disclosure, { clean }: Publisher): Check {
  const { kind, category, weight, score, passed, name, detail } = mark;
  const hidden = disclosure === "answers" && { name: clean(name), detail: clean(detail) };
  return { kind, category, weight, score, passed, ...hidden };
}

function disclosedWork(
  { folder, scripted, readsSolution }: UnitSource,
  record: AttemptRecord,
  disclosure: Disclosure,
  publisher: Publisher,
): UnitDetail["work"] {
  if (disclosure === "scores") return "scores-only";
  if (!record.agent) return "none";
  const paths = folder.evidencePaths(record.unit, record.attempt);
  const trajectory = readTrajectory(paths.trajectory);
  // A scripted model's mistakes use no part of the solution, so those units can be shown.
  const replaysSolution =
    scripted &&
    record.traffic.requests > 0 &&
    (!trajectory || JSON.stringify(trajectory).includes(SOLUTION_FOLDER_PREFIX));
  if (disclosure !== "answers" && (readsSolution || replaysSolution)) return "solution";
  // What a harness prints after a fault is mostly that fault's message.
  const agent = record.fault ? { answer: "", stderr: "" } : { ...record.agent, stderr: record.agent.stderr.text };
  return workOf(agent, trajectory, paths.workspace, publisher);
}
