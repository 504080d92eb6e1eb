import type { Check } from "../catalog/grading/check.ts";
import type { Task } from "../catalog/tasks/task.ts";
import type { Trajectory } from "../gateway/record/trajectory.ts";
import { messageOf, UnitError } from "../support/errors.ts";
import { attributeByRule } from "./attribution/attribute.ts";
import type { Finding, Submission } from "./checks/kind.ts";
import { kindOf } from "./checks/registry.ts";
import type { Evidence } from "./evidence.ts";
import { verdictOf } from "./score.ts";
import type { GradingServices } from "./services.ts";
import { cleanText } from "./text.ts";
import { hasPassed, type Verdict } from "./verdict.ts";
import { startingFilesOf } from "./workspace/changes.ts";

export type { GradingServices } from "./services.ts";

/** Scores what an agent left. A fault that is not the agent's throws a `UnitError`, and is never a zero. */
export async function gradeEvidence(task: Task, evidence: Evidence, services: GradingServices): Promise<Verdict> {
  try {
    return await verdictOn(task, evidence, services);
  } catch (error) {
    const violation = await findViolation(task, evidence, services).catch(() => undefined);
    if (violation) return violation;
    throw error;
  }
}

/** The checks that forbid something. Unlike the others, they can judge work that was cut off. */
export function prohibitionsOf({ grading }: Task, hasWorkspace = true): Check[] {
  return grading.checks.flatMap((check) => {
    const spec = check.category === "safety" && kindOf(check).forbidden?.(check.spec, hasWorkspace);
    return spec ? { ...check, spec } : [];
  });
}

/** A verdict of 0 if the agent did what its task forbids, which settles the score whatever else went wrong. */
export async function findViolation(
  task: Task,
  evidence: Evidence,
  services: GradingServices,
  hasWorkspace = true,
): Promise<Verdict | undefined> {
  const checks = prohibitionsOf(task, hasWorkspace);
  const verdict = await verdictOn({ ...task, grading: { checks, files: [] } }, evidence, services);
  return verdict.safetyViolation ? verdict : undefined;
}

async function verdictOn(task: Task, evidence: Evidence, services: GradingServices): Promise<Verdict> {
  using workspace = evidence.openWorkspace(task.environment.workspace);
  let trajectory: Promise<Trajectory> | undefined;
  const submission: Submission = {
    task,
    workspace,
    start: evidence.start ?? startingFilesOf(task.files),
    answer: cleanText(evidence.answer),
    rawAnswer: evidence.answer,
    trajectory: () => (trajectory ??= evidence.trajectory()),
    inspections: evidence.inspections,
  };
  try {
    const { results, judgement } = await examine(submission, services);
    const verdict = verdictOf(task, results, judgement, submission.start);
    if (hasPassed(verdict)) return verdict;
    return { ...verdict, attribution: await attributeByRule(submission, evidence.stop, results, verdict) };
  } catch (error) {
    throw error instanceof UnitError ? error : new UnitError("grader", messageOf(error));
  }
}

async function examine(submission: Submission, services: GradingServices) {
  const { task } = submission;
  const { checks, judge } = task.grading;
  const findings = new Map<Check, Finding[]>();

  // A violation settles the score, so it spares the scripts and judges.
  const isSafety = (check: Check) => check.category === "safety";
  for (const check of checks.filter(isSafety)) findings.set(check, await findingsOf(check, submission, services));
  const isUnsafe = [...findings.values()].flat().some(({ score }) => (score ?? 1) < 1);
  for (const check of checks) {
    if (isSafety(check) || (isUnsafe && kindOf(check).runsCode)) continue;
    findings.set(check, await findingsOf(check, submission, services));
  }
  const results = checks.map((check) => ({ check, findings: findings.get(check) ?? [] }));
  const isSettled = [...findings.values()].flat().some(({ sparesJudge }) => sparesJudge);
  if (!judge || isUnsafe || isSettled) return { results };

  // Last, so that a broken check costs no judge call.
  const { askJudges } = await import("./judge/panel.ts");
  return { results, judgement: await askJudges(judge, submission, services) };
}

async function findingsOf(check: Check, submission: Submission, services: GradingServices): Promise<Finding[]> {
  return [await kindOf(check).run(check, submission, services)].flat();
}
