import { existsSync } from "node:fs";
import { readJson } from "../atomic-file.ts";
import type { Trajectory } from "../gateway/trajectory.ts";
import { type Database, rowsQuery } from "./database.ts";
import type { ChangedRun } from "./run-state.ts";
import { parquetScan, sqlName } from "./sql-text.ts";
import { labelTables } from "./tables/labels.ts";
import { planTables } from "./tables/plan.ts";
import { attemptTables, gradeTables } from "./tables/records.ts";
import type { Table } from "./tables/table.ts";
import { type AttemptTrajectory, trajectoryTables } from "./tables/trajectory.ts";
import { TABLES, type TableName } from "./tables/views.ts";

const BATCH_ROWS = 4096;
/** A batch is copied several times on its way in, so one of long texts must be shorter. */
const BATCH_CHARACTERS = 2 ** 19;

/** Creates these tables in the schema `recent`, with all that the changed runs hold. Each file is read once. */
export async function loadRecentRows(database: Database, runs: ChangedRun[], tables: TableName[]): Promise<void> {
  const snapshots = runs.flatMap(({ snapshot }) => snapshot ?? []);
  for (const table of tables) {
    const columns = Object.entries(TABLES[table].types);
    await database.run(`CREATE TABLE recent.${table} (${columns.map(([name, type]) => `${sqlName(name)} ${type}`)})`);
    // A plan can be replaced, so it is always read again.
    if (table in planTables || snapshots.length === 0) continue;
    const scan = parquetScan(snapshots.map((snapshot) => snapshot.pathOf(table)));
    await database.run(`INSERT INTO recent.${table} SELECT ${columns.map(([name]) => sqlName(name))} FROM ${scan}`);
  }

  const load = async <Source>(group: Record<string, Table<Source>>, read: (run: ChangedRun) => Iterable<Source>) => {
    const batches = tables.flatMap((name) => (group[name] ? new Batch(database, name, group[name]) : []));
    if (batches.length === 0) return;
    for (const run of runs) {
      for (const source of read(run)) for (const batch of batches) await batch.add(source);
    }
    for (const batch of batches) await batch.flush();
  };
  await load(planTables, plansOf);
  await load(attemptTables, attemptsOf);
  await load(gradeTables, gradesOf);
  await load(labelTables, labelsOf);
  await load(trajectoryTables, trajectoriesOf);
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

// A run is named by its folder, so that one which was renamed or copied never merges with another.

function* plansOf({ folder }: ChangedRun) {
  const plan = folder.readPlan();
  if (plan) yield { ...plan, run: folder.run };
}

function* attemptsOf({ folder, recent }: ChangedRun) {
  for (const { unit, attempt, grade } of recent) {
    if (grade === 0) yield { ...folder.readAttempt(unit, attempt), run: folder.run };
  }
}

function* gradesOf({ folder, recent }: ChangedRun) {
  for (const { unit, attempt, grade } of recent) {
    if (grade > 0) yield { ...folder.readGrade(unit, attempt, grade), run: folder.run };
  }
}

function* labelsOf({ folder, recentLabels }: ChangedRun) {
  for (const file of recentLabels) yield { ...folder.readLabel(file), run: folder.run };
}

function* trajectoriesOf({ folder, recent }: ChangedRun): Iterable<AttemptTrajectory> {
  for (const { unit, attempt, grade } of recent) {
    const path = grade === 0 && folder.evidencePaths(unit, attempt).trajectory;
    if (!path || !existsSync(path)) continue;
    yield { run: folder.run, unit, attempt, trajectory: readJson<Trajectory>(path) };
  }
}
