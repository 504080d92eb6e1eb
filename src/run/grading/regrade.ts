import { setMaxListeners } from "node:events";
import { join } from "node:path";
import PQueue from "p-queue";
import { needsSandbox } from "../../catalog/grading.ts";
import { loadModels, loadTasks } from "../../catalog/project.ts";
import type { Task } from "../../catalog/task.ts";
import { InputError } from "../../errors.ts";
import { Gateway } from "../../gateway/gateway.ts";
import { gradingDigest } from "../../plan/fingerprint.ts";
import { type BuildGrants, buildGrantsOf } from "../../plan/grants.ts";
import type { GradeRecord, PlanRecord } from "../../results/records.ts";
import { RESULTS_FOLDER, RunFolder } from "../../results/run-folder.ts";
import { lockRun } from "../../results/run-lock.ts";
import { openBackend } from "../../sandbox/open.ts";
import type { SandboxSettings } from "../../sandbox/settings.ts";
import { checkBuilds } from "../prepare/check-builds.ts";
import { preflightGrading } from "../prepare/preflight.ts";
import { restsOnJudge, withoutJudge } from "../prepare/without-judges.ts";
import { RunAudit } from "../run-audit.ts";
import { type GradedTask, gradeAttempt, keepGrade } from "./grading.ts";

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
  onGrade(before: GradeRecord | undefined, after: GradeRecord): void;
}

/** Adds a grade to every unit that has evidence. It needs neither the run's models nor its harnesses. */
export async function regradeRun(request: RegradeRequest): Promise<RunFolder> {
  const { project, signal } = request;
  const folder = RunFolder.find(join(project, RESULTS_FOLDER), request.run);
  using lock = await lockRun(folder);
  const plan = folder.readPlan() as PlanRecord;
  const judge = request.judge ?? plan.selection?.judge;
  const catalog = loadModels(project, { models: ["*"], judge });
  const found = await loadTasks(project, request.tasks ?? [...new Set(plan.tasks.map(({ source }) => source))]);
  const scorable = judge === false ? found.filter((task) => !restsOnJudge(task)).map(withoutJudge) : found;
  const tasks = new Map<string, GradedTask>(
    tasksOfRun(plan, scorable).map((task) => [
      task.id,
      { ...task, gradingDigest: gradingDigest(task, catalog.judges) },
    ]),
  );
  preflightGrading([...tasks.values()], catalog);
  // Before any grade is replaced, so that a back end that cannot work is refused.
  await using backend = tasks.values().some(({ grading }) => needsSandbox(grading))
    ? await openBackend(lock.owner, { ...request.sandbox, ...buildGrantsOf(request) }, undefined, signal)
    : undefined;
  const sandboxed = [...tasks.values()].flatMap((task) => (needsSandbox(task.grading) ? { task } : []));
  if (backend) await checkBuilds(backend.images, sandboxed, signal);

  // So that a resume grades the remaining units in the same way.
  await folder.savePlan({
    ...plan,
    selection: { ...plan.selection, judge },
    tasks: plan.tasks.map((entry) => ({ ...entry, gradingDigest: (tasks.get(entry.name) ?? entry).gradingDigest })),
  });

  await using gateway = new Gateway(catalog.judges);
  const context = { folder, backend, gateway, judges: catalog.judges, purse: undefined, signal };
  setMaxListeners(0, signal);

  const graders = new PQueue({ concurrency: request.concurrency });
  const latest = folder.latestRecords();
  const regrade = async (unit: string, task: GradedTask) => {
    const numbers = latest.get(unit);
    const attempt = numbers && folder.readAttempt(unit, numbers.attempt);
    if (!attempt || attempt.fault || signal.aborted) return;
    const before = numbers.grade > 0 ? folder.readGrade(unit, numbers.attempt, numbers.grade) : undefined;
    const grade = await graders.add(async () =>
      signal.aborted ? undefined : gradeAttempt(task, attempt, numbers.grade + 1, context),
    );
    if (grade && (await keepGrade(folder, grade))) request.onGrade(before, grade);
  };
  const jobs = plan.units.flatMap(({ unit, task: id }) => {
    const task = tasks.get(id);
    return task ? () => regrade(unit, task) : [];
  });
  const audit = new RunAudit(folder, "regrade", buildGrantsOf(request));
  await audit.during({}, signal, () => new PQueue({ concurrency: request.concurrency + SAVES_AT_ONCE }).addAll(jobs));
  await backend?.removeLeftovers();
  return folder;
}

function tasksOfRun(plan: PlanRecord, found: readonly Task[]): Task[] {
  const prompts = new Map(plan.tasks.map(({ name, prompt }) => [name, prompt]));
  const tasks = found.filter(({ id, refusal }) => prompts.has(id) && !refusal);
  if (tasks.length === 0) throw new InputError(`--tasks: none of these is in the run "${plan.run}". Check the path.`);
  const changed = tasks.find(({ id, prompt }) => prompts.get(id) !== prompt);
  if (changed) {
    throw new InputError(
      `${changed.source}: the prompt is not the one that the agents of "${plan.run}" got. Undo the change, or start a new run.`,
    );
  }
  return tasks;
}
