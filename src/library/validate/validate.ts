import { randomUUID } from "node:crypto";
import { loadHarnesses } from "../../catalog/harnesses/find-harnesses.ts";
import { DEFAULT_RESOURCES, stepsOf, type Task } from "../../catalog/tasks/task.ts";
import { buildGrantsOf, type Grants, splitGrants } from "../../plan/grants.ts";
import { checkBuilds } from "../../run/prepare/check-builds.ts";
import { unlessVariableMissing } from "../../run/prepare/leave-out.ts";
import { defaultConcurrency } from "../../run/prepare/limits.ts";
import { restsOnJudge, withoutJudge } from "../../run/prepare/without-judges.ts";
import type { RunWatcher } from "../../run/run.ts";
import { auditedIfGranted } from "../../run/run-audit.ts";
import { openTrial, type Trial, type TrialOptions, type TrialResult, type TrialSubjects } from "../../run/trial.ts";
import { openBackend } from "../../sandbox/open.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import type { SandboxSettings } from "../../sandbox/settings.ts";
import { messageOf } from "../../support/errors.ts";
import { assetPath } from "../../support/paths.ts";
import { findLeaks } from "./leaks.ts";
import {
  errorsOf,
  idleFindings,
  listOf,
  scoreOf,
  solutionFindings,
  stabilityFindings,
  type TaskProblem,
  type TaskReport,
} from "./report.ts";

/** Of the solution's work and the idle agent's each. A grader that tosses a coin is then caught 15 times in 16. */
const GRADINGS = 3;
/** Evidence stays on disk until its batch has been examined. */
const TASKS_PER_SANDBOX_IN_BATCH = 5;

export interface ValidateRequest extends Grants, RunWatcher {
  sandbox: SandboxSettings;
  concurrency?: number;
}

/** Tries each task with its solution and with an idle agent, calling no model. */
export function validateTasks(tasks: readonly Task[], request: ValidateRequest): Promise<TaskReport[]> {
  const { grants, concurrency = defaultConcurrency(request.sandbox), ...rest } = splitGrants(request);
  // A solution seldom needs the network that its task asks for, so none has to be granted.
  const sealed = grants.allowNetwork === undefined;
  return auditedIfGranted("validate", { grants, signal: request.signal }, (audit) =>
    tryTasks(tasks, { ...rest, concurrency, audit, grants: { ...grants, sealed } }),
  );
}

async function tryTasks(tasks: readonly Task[], options: TrialOptions): Promise<TaskReport[]> {
  const { signal } = options;
  // The shipped ones, whatever a project calls by these names.
  const harnesses = loadHarnesses(assetPath(), ["oracle", "idle"]);
  const settings = { ...options.sandbox, ...buildGrantsOf(options.grants) };
  await using backend = await openBackend(randomUUID(), settings, options.onEvent);
  const work = tasks.map((task) => ({ task: unlessVariableMissing(task, options.grants) }));
  await checkBuilds(
    backend.images,
    work.filter(({ task }) => !task.refusal),
    signal,
  );
  const startSandbox = async () =>
    backend.start({ image: await backend.images.sandboxImage(undefined), resources: DEFAULT_RESOURCES, signal });

  const reports: TaskReport[] = [];
  const batchSize = TASKS_PER_SANDBOX_IN_BATCH * options.concurrency;
  for (let start = 0; start < tasks.length && !signal.aborted; start += batchSize) {
    const batch = tasks.slice(start, start + batchSize).map((task) => unlessVariableMissing(task, options.grants));
    const runnable = batch.filter(({ refusal }) => !refusal).map(withoutJudge);
    using trial = await openTrial({ harnesses, tasks: runnable.map(keepingWorkspace) }, options, GRADINGS);
    await repeatInspections(trial, { harnesses, tasks: runnable.filter(isInspected) }, options);
    const results = Map.groupBy(trial.results, ({ unit }) => unit.task.id);
    for (const task of batch) reports.push(await reportOn(task, results.get(task.id) ?? [], startSandbox));
  }
  return reports;
}

/** The workspace is searched for answers even if no grader reads it. */
function keepingWorkspace(task: Task): Task {
  return { ...task, environment: { ...task.environment, discardsWorkspace: false } };
}

function isInspected(task: Task): boolean {
  return stepsOf(task).some(({ inspection }) => inspection);
}

/** What a look at live state found is frozen with the evidence, so only a new attempt can show that it varies. */
async function repeatInspections({ results }: Trial, subjects: TrialSubjects, options: TrialOptions): Promise<void> {
  for (let repeat = 2; repeat <= GRADINGS && subjects.tasks.length > 0; repeat++) {
    using again = await openTrial(subjects, options);
    for (const { unit, grades } of again.results)
      results.find((first) => first.unit.id === unit.id)?.grades.push(...grades);
  }
}

async function reportOn(task: Task, results: TrialResult[], startSandbox: () => Promise<Sandbox>): Promise<TaskReport> {
  const resultOf = (harness: string) => results.find(({ unit }) => unit.harness.name === harness);
  const { checks, judge } = task.grading;
  const judgeAlone = judge !== undefined && checks.length === 0;
  const solution = judgeAlone ? undefined : resultOf("oracle");
  const idle = restsOnJudge(task) ? undefined : resultOf("idle");
  const graded = judgeAlone ? [] : results.filter(({ grades }) => grades.some(({ verdict }) => verdict));
  const unstable = graded.flatMap(stabilityFindings);
  const search = await searchFor(task, resultOf("idle"), resultOf("oracle"), startSandbox);

  const defects = [...(task.refusal ? [`it cannot run: ${task.refusal}`] : []), ...(task.defects ?? [])];
  return {
    task: task.id,
    solution: scoreOf(solution),
    idle: scoreOf(idle),
    stable: graded.length > 0 ? unstable.length === 0 : null,
    hidden: search.hidden,
    judged: judge !== undefined,
    findings: [
      ...defects.map((message): TaskProblem => ({ kind: "defect", message })),
      ...results.flatMap(errorsOf),
      ...(solution ? solutionFindings(solution) : []),
      ...(idle ? idleFindings(idle) : []),
      ...unstable,
      ...search.findings,
    ],
  };
}

async function searchFor(
  task: Task,
  idle: TrialResult | undefined,
  oracle: TrialResult | undefined,
  startSandbox: () => Promise<Sandbox>,
): Promise<Pick<TaskReport, "hidden" | "findings">> {
  const [start, end] = [idle, oracle].map((result) =>
    result?.attempt?.fault || result?.attempt?.agent?.stop?.cause === "workspace_limit" ? undefined : result?.evidence,
  );
  if (!start) return { hidden: null, findings: [] };
  try {
    const leaks = await findLeaks(task, { idle: start, oracle: end }, startSandbox);
    if (!leaks) return { hidden: null, findings: [] };
    const findings: TaskProblem[] = leaks.length > 0 ? [{ kind: "leak", message: listOf(leaks, "; ") }] : [];
    return { hidden: leaks.length === 0, findings };
  } catch (error) {
    return { hidden: null, findings: [{ kind: "error", message: `in the search for answers: ${messageOf(error)}` }] };
  }
}
