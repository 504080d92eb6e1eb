import { closeSync, existsSync, openSync, readdirSync, readSync, statSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { describeWrongFolder } from "../catalog/files/wrong-folder.ts";
import { type StoredTrajectory, wholeTrajectory } from "../gateway/record/stored-traffic.ts";
import type { Trajectory } from "../gateway/record/trajectory.ts";
import type { Evidence, Inspected } from "../grade/evidence.ts";
import { Workspace } from "../grade/workspace/workspace.ts";
import { toJson, writeJson } from "../support/atomic-file.ts";
import { ContentStore } from "../support/content-store.ts";
import { digestOf } from "../support/digest.ts";
import { InputError, UnitError } from "../support/errors.ts";
import { remembered } from "../support/remembered.ts";
import { didYouMean } from "../support/suggest.ts";
import { DamageError, readStored, unlessDamaged } from "./damage.ts";
import { withdrawDatabase } from "./database-file.ts";
import { addToJournal } from "./journal.ts";
import {
  type AttemptRecord,
  type GradeRecord,
  gradedDifferently,
  type LabelRecord,
  type PlanRecord,
  RECORD_FORMAT,
  type StartRecord,
} from "./records.ts";
import { type WorkspacePaths, workspaceSourceOf } from "./workspace-file.ts";

/** The numbers of a unit's latest attempt and of that attempt's latest grade; 0 where there is none. */
export interface LatestRecords {
  attempt: number;
  grade: number;
}

/** What a record's file name says. `grade` is 0 for the attempt itself. */
export interface RecordName extends LatestRecords {
  file: string;
  unit: string;
}

export interface EvidencePaths extends WorkspacePaths {
  trajectory: string;
  exchanges: string;
  /** Only if it asked the web for something. */
  web: string;
  /** Only if live state was inspected. */
  inspections: string;
}

/** Within a project. */
export const RESULTS_FOLDER = "results";
/** Within the results. */
export const AGGREGATES_FOLDER = "aggregates";
/** Within the results, and within each run. */
export const CONTENT_FOLDER = "content";

const RUN_NAME = /^[\p{L}\p{N}][\p{L}\p{N}_.@+-]{0,99}$/u;
const RECORD_NAME = /^(?<unit>[0-9a-f]+)\.(?<attempt>\d+)\.(?:attempt|(?<grade>\d+)\.grade)\.json$/;
const LABEL_NAME = /^[0-9a-f]+\.\d+\.[0-9a-f]+\.label\.json$/;

/** The files of one run: `runs/<run>/plan.json`, `records/`, `evidence/` and `content/`. */
export class RunFolder {
  readonly resultsPath: string;
  readonly run: string;
  readonly path: string;
  readonly planPath: string;
  readonly recordsPath: string;
  readonly evidencePath: string;
  readonly content: ContentStore;
  readonly webCachePath: string;
  /** Shared by all runs. */
  readonly verdictCachePath: string;
  readonly startCachePath: string;
  readonly #savedStarts = new Map<string, Promise<void>>();
  readonly #readStarts = new Map<string, StartRecord>();

  constructor(resultsPath: string, run: string, path = join(resultsPath, "runs", run)) {
    this.resultsPath = resultsPath;
    this.run = run;
    this.path = path;
    this.planPath = join(this.path, "plan.json");
    this.recordsPath = join(this.path, "records");
    this.evidencePath = join(this.path, "evidence");
    this.content = new ContentStore(join(this.path, CONTENT_FOLDER), join(resultsPath, CONTENT_FOLDER));
    this.webCachePath = join(this.path, "web-cache");
    this.verdictCachePath = join(resultsPath, "cache", "verdicts");
    this.startCachePath = join(resultsPath, "cache", "starts");
  }

  /** Of the folders, some of which may have no plan yet. */
  static names(resultsPath: string): string[] {
    const runs = join(resultsPath, "runs");
    return existsSync(runs) ? readdirSync(runs).sort() : [];
  }

  /** Every run that has saved its plan, or those of them that are named. */
  static list(resultsPath: string, only?: readonly string[]): RunFolder[] {
    const wanted = only && new Set(only);
    return RunFolder.names(resultsPath)
      .filter((run) => wanted?.has(run) ?? true)
      .map((run) => new RunFolder(resultsPath, run))
      .filter((folder) => existsSync(folder.planPath));
  }

  /** The run of that name, or else the newest. */
  static find(resultsPath: string, name?: string): RunFolder {
    const [named] = name === undefined ? [] : RunFolder.list(resultsPath, [name]);
    if (named) return named;
    const folders = RunFolder.list(resultsPath);
    // A run whose plan is damaged is dated by its last record, or a gate could pass on the run before it.
    const createdAt = (folder: RunFolder) =>
      dateAtStartOf(folder.planPath) ??
      unlessDamaged(() => folder.readPlan())?.createdAt ??
      statSync(existsSync(folder.recordsPath) ? folder.recordsPath : folder.path).mtime.toISOString();
    const found =
      name === undefined
        ? folders
            .map((folder) => ({ folder, at: createdAt(folder) }))
            .sort((a, b) => a.at.localeCompare(b.at))
            .at(-1)?.folder
        : undefined;
    if (found) return found;
    if (folders.length === 0) throw noRunsError(resultsPath);
    throw new InputError(
      `No run is named "${name}". ${didYouMean(
        name ?? "",
        folders.map(({ run }) => run),
      )}`,
    );
  }

  readPlan(): PlanRecord | undefined {
    if (!existsSync(this.planPath)) return undefined;
    return readStored<PlanRecord>(
      this.planPath,
      ({ createdAt, models, harnesses, tasks, units }) =>
        createdAt && [models, harnesses, tasks, units].every(Array.isArray),
      `The run "${this.run}" cannot be read until you restore it. To drop the run, use "matrix remove ${this.run}".`,
    );
  }

  async savePlan(given: PlanRecord): Promise<void> {
    // Whatever it was before, so that an older matrix refuses the run before it meets anything new.
    const plan: PlanRecord = { ...given, format: RECORD_FORMAT };
    await mkdir(this.recordsPath, { recursive: true });
    await mkdir(this.evidencePath, { recursive: true });
    const before = this.readPlan();
    // Writing it again would make the run look changed.
    if (before && toJson(before) === toJson(plan)) return;
    // Its scores are no longer the run's, and this process may die before it publishes the new ones.
    const isRegraded = before && gradedDifferently(before, plan);
    if (isRegraded) await withdrawDatabase(this.resultsPath);
    await writeJson(this.planPath, plan);
    // Another process may have published them again meanwhile.
    if (isRegraded) await withdrawDatabase(this.resultsPath);
  }

  listRecords(): RecordName[] {
    return this.#recordFiles().flatMap((file) => {
      const { unit, attempt, grade = 0 } = RECORD_NAME.exec(file)?.groups ?? {};
      return unit ? { file, unit, attempt: Number(attempt), grade: Number(grade) } : [];
    });
  }

  /** By unit, from file names alone. */
  latestRecords(): Map<string, LatestRecords> {
    const latest = new Map<string, LatestRecords>();
    for (const { unit, attempt, grade } of this.listRecords()) {
      const found = { attempt, grade };
      const known = latest.get(unit);
      if (!known || (found.attempt - known.attempt || found.grade - known.grade) > 0) latest.set(unit, found);
    }
    return latest;
  }

  readAttempt(unit: string, attempt: number): AttemptRecord {
    return readStored<AttemptRecord>(
      this.#attemptPath(unit, attempt),
      (record) =>
        record.attempt === attempt && record.fault !== undefined && record.traffic?.usage && record.provenance,
      `Restore it, or delete ${unit}.${attempt}.* from that folder for a resume to do the attempt again.`,
    );
  }

  saveAttempt(record: AttemptRecord): Promise<void> {
    return this.#saveRecord(this.#attemptPath(record.unit, record.attempt), record);
  }

  readGrade(unit: string, attempt: number, grade: number): GradeRecord {
    return readStored<GradeRecord>(
      this.#gradePath(unit, attempt, grade),
      ({ verdict, ...record }) =>
        record.grade === grade &&
        record.gradingDigest &&
        (verdict ? typeof verdict.score === "number" && Array.isArray(verdict.marks) : record.fault),
      "Restore it, or delete it. A resume grades a unit that has no other grade.",
    );
  }

  saveGrade(record: GradeRecord): Promise<void> {
    return this.#saveRecord(this.#gradePath(record.unit, record.attempt, record.grade), record);
  }

  /** Their file names. */
  listLabels(): string[] {
    return this.#recordFiles().filter((file) => LABEL_NAME.test(file));
  }

  readLabel(file: string): LabelRecord {
    return readStored<LabelRecord>(join(this.recordsPath, file), ({ label }) => label, "Restore it, or delete it.");
  }

  /** Named by its content, so that people on any machines can label at once. */
  saveLabel(record: LabelRecord): Promise<void> {
    return writeJson(join(this.recordsPath, `${record.unit}.${record.attempt}.${digestOf(record)}.label.json`), record);
  }

  /** These files count only once their attempt is saved; until then a later attempt may overwrite them. */
  evidencePaths(unit: string, attempt: number): EvidencePaths {
    const stem = join(this.evidencePath, `${unit}.${attempt}`);
    return {
      workspace: `${stem}.workspace.json`,
      workspaceArchive: `${stem}.workspace.tar`,
      trajectory: `${stem}.trajectory.json`,
      exchanges: `${stem}.exchanges.jsonl`,
      web: `${stem}.web.jsonl`,
      inspections: `${stem}.inspections.json`,
      content: this.content,
    };
  }

  startPath(taskDigest: string): string {
    return join(this.evidencePath, `${taskDigest}.start.json`);
  }

  /** Runs of earlier versions have none. */
  readStart(taskDigest: string): StartRecord {
    return remembered(this.#readStarts, taskDigest, () =>
      readStored<StartRecord>(
        this.startPath(taskDigest),
        ({ parts, files }) => parts && Array.isArray(files),
        "Restore it, unless the run is from an earlier matrix, which kept none.",
      ),
    );
  }

  /** Only the first unit of a task pays for it. */
  saveStart(taskDigest: string, describe: () => StartRecord): Promise<void> {
    return remembered(this.#savedStarts, taskDigest, () => writeJson(this.startPath(taskDigest), describe()));
  }

  hasWorkspace(unit: string, attempt: number): boolean {
    const { workspace, workspaceArchive } = this.evidencePaths(unit, attempt);
    return existsSync(workspace) || existsSync(workspaceArchive);
  }

  /** Throws if a part of it is lost. The caller disposes of it. */
  openWorkspace(unit: string, attempt: number, sandboxPath: string): Workspace {
    const paths = this.evidencePaths(unit, attempt);
    using opened = new DisposableStack();
    const workspace = opened.use(new Workspace(workspaceSourceOf(paths), sandboxPath));
    try {
      workspace.itemAt("");
    } catch (error) {
      throw error instanceof UnitError ? new DamageError(paths.workspaceArchive, "is damaged or cut short") : error;
    }
    opened.move();
    return workspace;
  }

  readTrajectory(unit: string, attempt: number): Trajectory {
    const paths = this.evidencePaths(unit, attempt);
    const stored = readStored<StoredTrajectory>(paths.trajectory, ({ steps }) => Array.isArray(steps));
    return wholeTrajectory(stored, paths);
  }

  evidenceOf(attempt: AttemptRecord): Evidence {
    const paths = this.evidencePaths(attempt.unit, attempt.attempt);
    let trajectory: Promise<Trajectory> | undefined;
    return {
      openWorkspace: (sandboxPath) => new Workspace(workspaceSourceOf(paths), sandboxPath),
      answer: attempt.agent?.answer ?? "",
      stop: attempt.agent?.stop,
      trajectory: () => (trajectory ??= Promise.try(() => this.readTrajectory(attempt.unit, attempt.attempt))),
      inspections: attempt.inspected && (async () => readStored<Inspected[]>(paths.inspections, Array.isArray)),
    };
  }

  async #saveRecord(path: string, record: AttemptRecord | GradeRecord): Promise<void> {
    await writeJson(path, record);
    addToJournal(this.path, path, record);
  }

  #recordFiles(): string[] {
    return existsSync(this.recordsPath) ? readdirSync(this.recordsPath) : [];
  }

  #attemptPath(unit: string, attempt: number): string {
    return join(this.recordsPath, `${unit}.${attempt}.attempt.json`);
  }

  #gradePath(unit: string, attempt: number, grade: number): string {
    return join(this.recordsPath, `${unit}.${attempt}.${grade}.grade.json`);
  }
}

/** Finding the newest run need not read every plan whole. */
function dateAtStartOf(planPath: string): string | undefined {
  const start = Buffer.alloc(512);
  const file = openSync(planPath, "r");
  try {
    readSync(file, start);
  } finally {
    closeSync(file);
  }
  return /^\{"format":\d+,"run":"[^"]*","createdAt":"([^"]+)"/.exec(start.toString())?.[1];
}

export function requireRunName(flag: string, name: string): void {
  if (RUN_NAME.test(name)) return;
  throw new InputError(
    `${flag} ${name}: use up to 100 letters, digits and _ . @ + -, starting with a letter or digit.`,
  );
}

export function noRunsError(resultsPath: string): InputError {
  return new InputError(
    existsSync(join(resultsPath, AGGREGATES_FOLDER))
      ? `${resultsPath}: holds only imported aggregates, and this needs units. Use "matrix slice", or get units with "matrix run".`
      : (describeWrongFolder(dirname(resultsPath)) ??
          `${resolve(resultsPath)}: holds no results yet. Start with "matrix run".`),
  );
}
