import { existsSync } from "node:fs";
import { UNKNOWN_CHANGES } from "../grade/workspace/stored-workspace.ts";
import { type Damage, unlessDamaged } from "./damage.ts";
import { type Database, rowsQuery } from "./database.ts";
import { readInto, withSummary } from "./history.ts";
import { readJournal } from "./journal.ts";
import type { AttemptRecord, GradeRecord, LabelRecord } from "./records.ts";
import type { RecordName } from "./run-folder.ts";
import type { ChangedRun } from "./run-state.ts";
import { parquetScan, sqlName } from "./sql-text.ts";
import type { History } from "./summary.ts";
import { type AttemptChange, fileTables } from "./tables/files.ts";
import { planTables } from "./tables/plan.ts";
import { attemptTables, gradeTables, labelTables } from "./tables/records.ts";
import type { Table } from "./tables/table.ts";
import { type AttemptTrajectory, trajectoryTables } from "./tables/trajectory.ts";
import { unitTables } from "./tables/units.ts";
import { TABLES, type TableName } from "./tables/views.ts";
import { factsOfUnits, type UnitFacts } from "./unit-facts.ts";
import { readChanges } from "./workspace-file.ts";

const BATCH_ROWS = 4096;
/** A batch is copied several times on its way in, so one of long texts must be shorter. */
const BATCH_CHARACTERS = 2 ** 19;

/** Creates these tables in the schema `recent`, with all that the changed runs hold. Each file is read once. */
export async function loadRecentRows(database: Database, runs: RecentRun[], tables: TableName[]): Promise<void> {
  const snapshots = runs.flatMap(({ changes }) => changes.snapshot ?? []);
  for (const table of tables) {
    const columns = Object.entries(TABLES[table].types);
    await database.run(`CREATE TABLE recent.${table} (${columns.map(([name, type]) => `${sqlName(name)} ${type}`)})`);
    // All else is read again, since a snapshot has only the checks and failures of the grades and labels that stood then.
    if (snapshots.length === 0 || !(table in attemptTables || table in trajectoryTables || table in fileTables))
      continue;
    const scanOf = (name: TableName) => parquetScan(snapshots.map((snapshot) => snapshot.pathOf(name)));
    // Without the rows of units that showed another's result.
    await database.run(`INSERT INTO recent.${table} SELECT ${columns.map(([name]) => sqlName(name))}
      FROM ${scanOf(table)} SEMI JOIN ${scanOf("attempts")} earlier USING (run, unit)`);
  }

  const load = async <Source>(group: Record<string, Table<Source>>, read: (run: RecentRun) => Iterable<Source>) => {
    const batches = tables.flatMap((name) => (group[name] ? new Batch(database, name, group[name]) : []));
    if (batches.length === 0) return;
    for (const run of runs) {
      for (const source of read(run)) for (const batch of batches) await batch.add(source);
    }
    for (const batch of batches) await batch.flush();
  };
  await load(planTables, (run) => [run.plan]);
  await load(attemptTables, (run) => run.records<AttemptRecord>("attempts"));
  await load(gradeTables, (run) => run.records<GradeRecord>("grades"));
  await load(unitTables, (run) => run.units());
  await load(labelTables, (run) => run.labels());
  await load(trajectoryTables, (run) => run.trajectories());
  await load(fileTables, (run) => run.fileChanges());
}

class Batch<Source> {
  readonly #database: Database;
  readonly #name: TableName;
  readonly #table: Table<Source>;
  #rows: object[] = [];
  #characters = 0;

  constructor(database: Database, name: TableName, table: Table<Source>) {
    this.#database = database;
    this.#name = name;
    this.#table = table;
  }

  async add(source: Source): Promise<void> {
    for (const row of this.#table.rowsOf(source)) {
      for (const value of Object.values(row)) if (typeof value === "string") this.#characters += value.length;
      if (this.#rows.push(row) === BATCH_ROWS || this.#characters > BATCH_CHARACTERS) await this.flush();
    }
  }

  async flush(): Promise<void> {
    if (this.#rows.length === 0) return;
    const [query, values] = rowsQuery(this.#table.types, this.#rows);
    this.#rows = [];
    this.#characters = 0;
    await this.#database.run(`INSERT INTO recent.${this.#name} ${query}`, values);
  }
}

/** Reads what a run's snapshot lacks. A run is named by its folder, so that one which was copied never merges with another. */
export class RecentRun {
  readonly changes: ChangedRun;
  readonly #run: string;
  readonly #onDamage: (damage: Damage) => void;
  /** The recent records that `#histories` lacks. */
  readonly #unread: Set<RecordName>;
  #histories?: Map<string, History>;
  #labels?: LabelRecord[];
  #units?: UnitFacts[];

  constructor(changes: ChangedRun, onDamage: (damage: Damage) => void) {
    this.changes = changes;
    this.#run = changes.folder.run;
    this.#onDamage = onDamage;
    this.#unread = new Set(changes.recent);
  }

  get plan() {
    return { ...this.changes.plan, run: this.#run };
  }

  histories(): ReadonlyMap<string, History> {
    const { folder, versions } = this.changes;
    const histories = this.#historiesSoFar();
    if (this.#unread.size === 0) return histories;
    const journal = readJournal(folder.path);
    for (const name of this.#unread) {
      const summary = journal.size > 0 && journal.get(versions().get(name.file) ?? "");
      if (summary) histories.set(name.unit, withSummary(histories.get(name.unit), summary));
      else readInto(histories, folder, name, this.#onDamage);
    }
    this.#unread.clear();
    return histories;
  }

  #historiesSoFar(): Map<string, History> {
    this.#histories ??= this.changes.snapshot?.histories() ?? new Map();
    return this.#histories;
  }

  /** The recent attempts, or all grades. */
  *records<Stored extends AttemptRecord | GradeRecord>(kind: "attempts" | "grades"): Iterable<Stored> {
    const { folder, records, recent } = this.changes;
    for (const name of kind === "grades"
      ? records.filter(({ grade }) => grade)
      : recent.filter(({ grade }) => !grade)) {
      const record = readInto(this.#historiesSoFar(), folder, name, this.#onDamage);
      this.#unread.delete(name);
      if (record) yield { ...record, run: this.#run } as Stored;
    }
  }

  units(): UnitFacts[] {
    this.#units ??= factsOfUnits(this.plan, this.histories(), this.labels());
    return this.#units;
  }

  labels(): LabelRecord[] {
    const { folder, labels } = this.changes;
    this.#labels ??= labels
      .flatMap((file) => unlessDamaged(() => folder.readLabel(file), this.#onDamage) ?? [])
      .map((label) => ({ ...label, run: this.#run }));
    return this.#labels;
  }

  *fileChanges(): Iterable<AttemptChange> {
    const { folder, recent } = this.changes;
    for (const { unit, attempt } of recent.filter(({ grade }) => grade === 0)) {
      const changes = unlessDamaged(() => readChanges(folder.evidencePaths(unit, attempt)), this.#onDamage);
      for (const change of changes ?? UNKNOWN_CHANGES) yield { ...change, run: this.#run, unit, attempt };
    }
  }

  *trajectories(): Iterable<AttemptTrajectory> {
    const { folder, recent } = this.changes;
    for (const { unit, attempt, grade } of recent) {
      if (grade > 0 || !existsSync(folder.evidencePaths(unit, attempt).trajectory)) continue;
      const trajectory = unlessDamaged(() => folder.readTrajectory(unit, attempt), this.#onDamage);
      if (trajectory) yield { run: this.#run, unit, attempt, trajectory };
    }
  }
}
