import type { Task } from "../catalog/task.ts";
import { messageOf, UnitError } from "../errors.ts";
import type { Trajectory } from "../gateway/trajectory.ts";
import type { Submission } from "./checks/finding.ts";
import { runCheck } from "./checks/run-check.ts";
import type { Evidence } from "./evidence.ts";
import { type CheckResult, verdictOf } from "./score.ts";
import type { GradingServices } from "./services.ts";
import { cleanText } from "./text.ts";
import type { Verdict } from "./verdict.ts";
import { Workspace } from "./workspace/workspace.ts";

export type { GradingServices } from "./services.ts";

/** Scores what an agent left. A fault that is not the agent's throws a `UnitError`, and is never a zero. */
export async function gradeEvidence(task: Task, evidence: Evidence, services: GradingServices): Promise<Verdict> {
  using workspace = new Workspace(evidence.workspaceArchive, task.environment.workspace);
  let trajectory: Promise<Trajectory> | undefined;
  const submission: Submission = {
    task,
    workspace,
    answer: cleanText(evidence.answer),
    trajectory: () => (trajectory ??= evidence.trajectory()),
  };
  try {
    return await grade(submission, services);
  } catch (error) {
    throw error instanceof UnitError ? error : new UnitError("grader", messageOf(error));
  }
}

async function grade(submission: Submission, services: GradingServices): Promise<Verdict> {
  const { checks, judge } = submission.task.grading;
  const results: CheckResult[] = [];
  for (const check of checks) {
    if (check.kind === "script") {
      const { runScript } = await import("./script/run-script.ts");
      results.push({ check, findings: await runScript(check.spec, submission, services) });
    } else results.push({ check, findings: [await runCheck(check, submission)] });
  }
  if (!judge) return verdictOf(submission.task, results);
  // Last, so that a broken check costs no judge call.
  const { askJudges } = await import("./judge/panel.ts");
  return verdictOf(submission.task, results, await askJudges(judge, submission, services));
}
