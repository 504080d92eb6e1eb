import { mkdtempDisposableSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Harness } from "../catalog/harnesses/harness.ts";
import { readModels } from "../catalog/models/model.ts";
import { findTasks } from "../catalog/tasks/find-tasks.ts";
import type { Task } from "../catalog/tasks/task.ts";
import type { Evidence } from "../grade/evidence.ts";
import type { Grants } from "../plan/grants.ts";
import { makePlan, type Unit } from "../plan/plan.ts";
import type { AttemptRecord, GradeRecord } from "../results/records.ts";
import { RunFolder } from "../results/run-folder.ts";
import { assetPath } from "../support/paths.ts";
import { type PreparedRun, preparePlan } from "./prepare/prepare.ts";
import { executeRun, type RunWatcher } from "./run.ts";

export type TrialOptions = RunWatcher & Required<Pick<PreparedRun, "concurrency" | "sandbox">> & { grants?: Grants };

export interface TrialSubjects {
  harnesses: Harness[];
  tasks: Task[];
}

export interface TrialResult {
  unit: Unit;
  /** Absent if the unit never started. */
  attempt?: AttemptRecord;
  grades: GradeRecord[];
  evidence?: Evidence;
}

/** Disposing of it deletes the evidence. */
export interface Trial extends Disposable {
  results: TrialResult[];
}

/**
 * A run that tests harnesses or tasks themselves. It uses the faultless scripted model, and its results are not kept.
 */
export async function openTrial(subjects: TrialSubjects, options: TrialOptions, gradings = 1): Promise<Trial> {
  const shipped = readModels(assetPath("models.yaml"));
  const models = shipped.models.filter((model) => model.api === "scripted" && model.mistake_rate === 0).slice(0, 1);
  const plan = makePlan({ ...shipped, ...subjects, models, judges: [], refused: [] }, 1, options.grants);

  using cleanup = new DisposableStack();
  const scratch = cleanup.use(mkdtempDisposableSync(join(tmpdir(), "matrix-trial-")));
  const folder = new RunFolder(join(scratch.path, "results"), "trial");
  using run = await preparePlan(plan, folder, { ...options, project: "." });
  await executeRun(run, options);
  const todo = plan.units.filter(({ id }) => run.states.get(id)?.hasEvidence);
  for (let grading = 2; grading <= gradings; grading++) await executeRun({ ...run, todo }, options);

  const saved = folder.latestRecords();
  const results = plan.units.map((unit): TrialResult => {
    const latest = saved.get(unit.id);
    const attempt = latest && folder.readAttempt(unit.id, latest.attempt);
    const grades = Array.from({ length: latest?.grade ?? 0 }, (_, index) =>
      folder.readGrade(unit.id, latest?.attempt ?? 1, index + 1),
    );
    return { unit, attempt, grades, evidence: attempt && folder.evidenceOf(attempt) };
  });
  return Object.assign(cleanup.move(), { results });
}

export interface HarnessReport {
  harness: string;
  /** Each ability in the order in which it is needed. */
  abilities: Record<"builds" | "reaches" | "calls" | "writes" | "answers" | "isolated", boolean>;
  /** From the harness's command to the first call of its main thread. */
  startUpMs: number | null;
  tools: string[];
  systemPromptCharacters: number;
  problems: string[];
}

/** Has the scripted model do one small task through each harness. */
export async function checkHarnesses(harnesses: Harness[], options: TrialOptions): Promise<HarnessReport[]> {
  using trial = await openTrial({ harnesses, tasks: await findTasks(assetPath("harnesses", ".check")) }, options);
  return await Promise.all(trial.results.map(reportOn));
}

async function reportOn({ unit, attempt, grades: [grade], evidence }: TrialResult): Promise<HarnessReport> {
  const trajectory = await evidence?.trajectory();
  const marks = grade?.verdict?.marks ?? [];
  const passed = (name: string) => marks.some((mark) => mark.name === name && mark.passed);
  const stop = attempt?.fault ? null : attempt?.agent?.stop;
  return {
    harness: unit.harness.name,
    abilities: {
      builds: Boolean(attempt?.provenance.image),
      reaches: Boolean(attempt?.traffic.replies),
      calls: Boolean(attempt?.traffic.toolCalls),
      writes: passed("writes"),
      answers: passed("answers"),
      isolated: passed("isolated"),
    },
    startUpMs: trajectory?.steps.find((step) => step.thread === 0)?.startMs ?? null,
    tools: trajectory?.tools ?? [],
    systemPromptCharacters: trajectory?.system.length ?? 0,
    problems: [
      attempt?.fault?.message,
      grade?.fault?.message,
      stop && `${stop.message}\n${attempt?.agent?.stderr.text.slice(-1500)}`,
      ...marks.filter((mark) => !mark.passed).map(({ name, detail }) => `${name}: ${detail}`),
    ].filter((problem) => typeof problem === "string"),
  };
}
