import { isOfKind } from "../../catalog/grading/check.ts";
import type { Task } from "../../catalog/tasks/task.ts";
import { hooksIn } from "../../grade/script/hooks.ts";
import { SCRIPT } from "../../grade/script/run-script.ts";
import { startingFilesOf } from "../../grade/workspace/changes.ts";
import { partDigests } from "../../plan/fingerprint.ts";
import { DamageError } from "../../results/damage.ts";
import { RECORD_FORMAT, type StartRecord, type TaskEntry } from "../../results/records.ts";
import type { RunFolder } from "../../results/run-folder.ts";
import { digestOf } from "../../support/digest.ts";
import { CHANGED_BY_UPGRADE } from "../prepare/plan-record.ts";

/** A grade is read from what these parts brought about in the sandbox, so a new one cannot be applied to old evidence. */
const DECIDING_PARTS: Record<string, string> = {
  prompt: "prompt",
  context: "context",
  name: "list of steps",
  inspection: "inspect script or verifier",
  minReward: "min_reward",
  tools: "list of tools",
  sandboxJudge: "verifier's or service's judge",
};

const OTHER_PARTS: Record<string, string> = { files: "starting files", timeoutSeconds: "timeout" };

export function saveStart(folder: RunFolder, task: Task & { digest: string }): Promise<void> {
  return folder.saveStart(task.digest, () => ({
    format: RECORD_FORMAT,
    parts: partDigests(task),
    files: startingFilesOf(task.files),
  }));
}

/** What has changed in a task since a run's agents met it, apart from its grading. */
export interface Drift {
  /** Why their work cannot be graded by today's task. */
  refusal?: string;
  /** What only a new run would apply. Their work can be graded all the same. */
  note?: string;
}

export function driftOf(folder: RunFolder, entry: TaskEntry, task: Task & { digest: string }): Drift {
  if (task.digest === entry.digest) return {};
  const agents = `the agents of "${folder.run}"`;
  const upgrade = task.format === "matrix" ? "" : ` ${CHANGED_BY_UPGRADE}`;
  const refuse = (problem: string) => ({
    refusal: `${task.source}: ${problem} Undo the change, or start a new run.${upgrade}`,
  });
  if (task.prompt !== entry.prompt) return refuse(`the prompt is not the one that ${agents} got.`);

  let start: StartRecord;
  try {
    start = folder.readStart(entry.digest);
  } catch (error) {
    if (!(error instanceof DamageError)) throw error;
    const problem = `the task has changed, and the run does not hold what ${agents} started with.`;
    return { refusal: `${refuse(problem).refusal}\n    ${error.message}` };
  }
  const parts = partDigests(task);
  const changed = Object.keys({ ...start.parts, ...parts }).filter((part) => start.parts[part] !== parts[part]);
  const deciding = changed.flatMap((part) => DECIDING_PARTS[part] ?? []);
  // A script runs with the task's own hooks in place of the agent's, and the run holds only their digests.
  const runsScript = task.grading.checks.some((check) => isOfKind(check, SCRIPT));
  if (runsScript && digestOf(hooksIn(start.files)) !== digestOf(hooksIn(startingFilesOf(task.files)))) {
    deciding.push("conftest.py or other test hook");
  }
  if (deciding.length > 0) {
    return refuse(
      `its ${deciding.join(" and its ")} changed after ${agents} ran, and grading again cannot apply that.`,
    );
  }
  if (changed.length === 0) return {};
  const names = changed.map((part) => OTHER_PARTS[part] ?? part).join(" and its ");
  return {
    note: `${task.source}: its ${names} changed after ${agents} ran. They are graded on the start that they had.`,
  };
}
