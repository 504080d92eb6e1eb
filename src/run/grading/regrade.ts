import { setMaxListeners } from "node:events";
import { join } from "node:path";
import PQueue from "p-queue";
import type { Selection } from "../../catalog/filters.ts";
import { needsJudge } from "../../catalog/grading/grading.ts";
import type { Model } from "../../catalog/models/model.ts";
import { loadEntries, loadTasks } from "../../catalog/project.ts";
import type { Task } from "../../catalog/tasks/task.ts";
import { Gateway } from "../../gateway/gateway.ts";
import { needsSandbox } from "../../grade/checks/registry.ts";
import { gradingDigest, taskDigest } from "../../plan/fingerprint.ts";
import { type BuildGrants, buildGrantsOf, grantToTask } from "../../plan/grants.ts";
import { readHistories } from "../../results/history.ts";
import { type GradeRecord, joinFacts, type PlanRecord, type UnitKey } from "../../results/records.ts";
import { RESULTS_FOLDER, RunFolder } from "../../results/run-folder.ts";
import { lockRun } from "../../results/run-lock.ts";
import { openBackend } from "../../sandbox/open.ts";
import type { SandboxSettings } from "../../sandbox/settings.ts";
import { Crowd } from "../../support/crowd.ts";
import { InputError } from "../../support/errors.ts";
import { checkBuilds } from "../prepare/check-builds.ts";
import { factsByDigest, judgesWithFacts } from "../prepare/model-facts.ts";
import { preflightGrading } from "../prepare/preflight.ts";
import { restsOnJudge, withoutJudge } from "../prepare/without-judges.ts";
import { RunAudit } from "../run-audit.ts";
import { stateAfter, statesOf, type UnitState } from "../unit-state.ts";
import { type GradedTask, gradeAttempt, keepGrade } from "./grading.ts";
import { driftOf } from "./task-start.ts";

/** Waiting for the disk takes longer than a declarative check, so it holds no grader's place. */
const SAVES_AT_ONCE = 32;

export interface RegradeRequest extends BuildGrants {
  project: string;
  run?: string;
  tasks?: string[];
  judge?: string[];
  concurrency: number;
  sandbox?: SandboxSettings;
  signal: AbortSignal;
  onNote(note: string): void;
  /** These units keep the grades that they have. */
  onRefusal(reason: string, units: UnitKey[]): void;
  onGrade(graded: Regraded): void;
}

export interface Regraded {
  key: UnitKey;
  /** Null if the record of its attempt is damaged. */
  grade: GradeRecord | null;
  before: UnitState;
  after: UnitState;
}

/** Adds a grade to every unit that has evidence. It needs neither the run's models nor its harnesses. */
export async function regradeRun(request: RegradeRequest): Promise<RunFolder> {
  const { project, signal } = request;
  const folder = RunFolder.find(join(project, RESULTS_FOLDER), request.run);
  using lock = await lockRun(folder);
  const plan = folder.readPlan() as PlanRecord;
  const judge = request.judge ?? plan.selection?.judge;
  const catalog = loadEntries(project, judge);
  const found = await loadTasks(project, request.tasks ?? [...new Set(plan.tasks.map(({ source }) => source))]);
  const states = statesOf(plan, readHistories(folder));
  const gradable = plan.units.filter(
    ({ unit }) => states.get(unit)?.hasEvidence || states.get(unit)?.needs === "repair",
  );
  const tasks = tasksToGrade(folder, { ...plan, units: gradable }, found, {
    ...request,
    judge,
    judges: catalog.judges,
  });
  preflightGrading([...tasks.values()], catalog);
  const isJudged = tasks.values().some(({ grading }) => needsJudge(grading));
  const judges = isJudged ? await judgesWithFacts(catalog, plan) : catalog.judges;
  // Before any grade is replaced, so that a back end that cannot work is refused.
  await using backend = tasks.values().some(({ grading }) => needsSandbox(grading))
    ? await openBackend(lock.owner, { ...request.sandbox, ...buildGrantsOf(request), project }, undefined, signal)
    : undefined;
  const sandboxed = [...tasks.values()].flatMap((task) => (needsSandbox(task.grading) ? { task } : []));
  if (backend) await checkBuilds(backend.images, sandboxed, signal);

  // So that a resume grades the remaining units in the same way.
  await folder.savePlan({
    ...plan,
    selection: { ...plan.selection, judge },
    facts: joinFacts(plan.facts, factsByDigest(judges)),
    tasks: plan.tasks.map((entry) => ({ ...entry, gradingDigest: (tasks.get(entry.name) ?? entry).gradingDigest })),
  });

  await using gateway = new Gateway(judges);
  const context = {
    folder,
    backend,
    gateway,
    judges,
    signal,
    crowd: new Crowd(),
  };
  setMaxListeners(0, signal);

  const graders = new PQueue({ concurrency: request.concurrency });
  const regrade = async (key: UnitKey, task: GradedTask) => {
    if (signal.aborted) return;
    const before = states.get(key.unit) as UnitState;
    if (!before.hasEvidence) return request.onGrade({ key, grade: null, before, after: before });
    const attempt = folder.readAttempt(key.unit, before.attempts);
    const graded = await graders.add(async () =>
      signal.aborted ? undefined : gradeAttempt(task, attempt, before.grades + 1, context),
    );
    const grade = graded && (await keepGrade(folder, graded));
    if (grade) request.onGrade({ key, grade, before, after: stateAfter(task, before, grade) });
  };
  const jobs = gradable.flatMap((key) => {
    const task = tasks.get(key.task);
    return task ? () => regrade(key, task) : [];
  });
  const audit = new RunAudit(folder, "regrade", buildGrantsOf(request));
  await audit.during({}, signal, () => new PQueue({ concurrency: request.concurrency + SAVES_AT_ONCE }).addAll(jobs));
  await backend?.removeLeftovers();
  return folder;
}

/** Today's tasks by id, without those that cannot be applied to the work of the plan's units. */
function tasksToGrade(
  folder: RunFolder,
  plan: PlanRecord,
  found: readonly Task[],
  request: Omit<RegradeRequest, "judge"> & { judge: Selection["judge"]; judges: readonly Model[] },
): Map<string, GradedTask> {
  const today = new Map(found.map((task) => [task.id, task]));
  const entries = plan.tasks.filter(({ name }) => !request.tasks || today.has(name));
  if (entries.length === 0) throw new InputError(`--tasks: none of these is in the run "${plan.run}". Check the path.`);

  const unitsByTask = Map.groupBy(plan.units, ({ task }) => task);
  const tasks = new Map<string, GradedTask>();
  for (const entry of entries) {
    const units = unitsByTask.get(entry.name);
    const read = today.get(entry.name);
    if (!read || read.refusal) {
      const problem = read?.refusal ?? `no longer holds the task "${entry.name}". Say where it is with --tasks.`;
      if (units) request.onRefusal(`${entry.source}: ${problem}`, units);
      continue;
    }
    if (request.judge === false && restsOnJudge(read)) continue;
    const scorable = request.judge === false ? withoutJudge(read) : read;
    // The run's grants count in the digest. They grant nothing here.
    const granted = grantToTask(read, plan.grants ?? {}, request.judge === false ? [] : request.judges);
    const { sandboxJudge } = granted;
    const task = {
      ...scorable,
      sandboxJudge,
      digest: taskDigest(granted),
      gradingDigest: gradingDigest(scorable, request.judges),
    };
    const { refusal, note } = units ? driftOf(folder, entry, task) : {};
    if (note) request.onNote(note);
    if (refusal) request.onRefusal(refusal, units ?? []);
    else tasks.set(entry.name, task);
  }
  return tasks;
}
