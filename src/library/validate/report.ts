import { cutMiddle } from "../../grade/text.ts";
import type { Verdict } from "../../grade/verdict.ts";
import type { TrialResult } from "../../run/trial.ts";
import { leavesPending } from "../../support/errors.ts";

type ProblemKind = "defect" | "error" | "solution" | "idle" | "unstable" | "leak";

export interface TaskProblem {
  kind: ProblemKind;
  message: string;
}

/** Null stands for what could not be checked. */
export interface TaskReport {
  task: string;
  solution: number | null;
  idle: number | null;
  stable: boolean | null;
  hidden: boolean | null;
  /** Whether the task has a judge, which took no part. */
  judged: boolean;
  findings: TaskProblem[];
}

const MAX_LISTED = 5;

export function scoreOf(result: TrialResult | undefined): number | null {
  return result?.grades[0]?.verdict?.score ?? null;
}

export function errorsOf({ unit, attempt, grades }: TrialResult): TaskProblem[] {
  if (!attempt) return [{ kind: "error", message: `${unit.harness.name} was never started` }];
  const fault = attempt.fault ?? grades[0]?.fault;
  if (!fault || leavesPending(fault.cause)) return [];
  return [{ kind: "error", message: `${fault.cause} error with ${unit.harness.name}: ${fault.message}` }];
}

export function solutionFindings({ attempt, grades }: TrialResult): TaskProblem[] {
  const verdict = grades[0]?.verdict;
  if (!verdict || verdict.score === 1) return [];
  const failed = verdict.marks
    .filter(({ passed }) => !passed)
    .map(({ name, detail }) => (detail ? `${name} (${cutMiddle(detail, 300)})` : name));
  const stop = attempt?.agent?.stop;
  const ending = stop ? `. ${stop.message} ${attempt?.agent?.stderr.text.slice(-500)}`.trimEnd() : "";
  return [
    { kind: "solution", message: `the solution scores ${scoreText(verdict)}, failing ${listOf(failed)}${ending}` },
  ];
}

export function idleFindings({ grades }: TrialResult): TaskProblem[] {
  const verdict = grades[0]?.verdict;
  if (!verdict || verdict.score === 0) return [];
  const earners = verdict.marks.filter(({ score, weight }) => score * weight > 0).map(({ name }) => name);
  const reason = earners.length > 0 ? `through ${listOf(earners)}` : "as no check asks for work";
  return [{ kind: "idle", message: `doing nothing scores ${scoreText(verdict)}, ${reason}` }];
}

/** Marks are compared too, since two that flip can leave the score as it was. */
export function stabilityFindings({ unit, grades }: TrialResult): TaskProblem[] {
  const outcomes = grades.map(({ verdict }) =>
    JSON.stringify([verdict?.score, verdict?.marks.map(({ name, score }) => [name, score]).sort()]),
  );
  if (new Set(outcomes).size <= 1) return [];
  const scores = grades.map(({ verdict, fault }) => (verdict ? scoreText(verdict) : `a ${fault?.cause} error`));
  const message = `the same work of ${unit.harness.name} gets different marks, and scores ${scores.join(", then ")}`;
  return [{ kind: "unstable", message }];
}

export function listOf(items: readonly string[], separator = ", "): string {
  const more = items.length > MAX_LISTED ? [`${items.length - MAX_LISTED} more`] : [];
  return [...items.slice(0, MAX_LISTED), ...more].join(separator);
}

const scoreText = ({ score }: Verdict) => String(Number(score.toPrecision(3)));
