import { InputError } from "../support/errors.ts";
import { loadAggregates } from "./aggregates.ts";
import { announce, type Damage, unlessDamaged } from "./damage.ts";
import { type Database, openDatabase, rowsQuery, type Settings } from "./database.ts";
import { loadRecentRows, RecentRun } from "./recent-rows.ts";
import { noRunsError, RunFolder } from "./run-folder.ts";
import { type ChangedRun, currentSnapshot, listChanges } from "./run-state.ts";
import type { Snapshot } from "./snapshot.ts";
import { parquetScan } from "./sql-text.ts";
import { aggregatesTable } from "./tables/aggregates.ts";
import { type TableName, viewOf } from "./tables/views.ts";

/** The results as they stood when it was opened: snapshots plus recent records. It writes nothing. */
export class Store implements Disposable {
  readonly snapshots: Snapshot[];
  readonly changed: RecentRun[];
  readonly #settings: Settings | undefined;
  #database: Database | undefined;
  readonly #views = new Set<TableName>();
  readonly #loaded = new Set<TableName>();

  constructor(snapshots: Snapshot[], changed: ChangedRun[], settings?: Settings, onDamage = announce) {
    this.#settings = settings;
    this.snapshots = snapshots;
    this.changed = changed.map((changes) => new RecentRun(changes, onDamage));
    const read = [...snapshots, ...changed.flatMap(({ snapshot }) => snapshot ?? [])];
    for (const damage of read.flatMap(({ damaged }) => damaged)) onDamage(damage);
  }

  /** Every run, or only those named. One whose plan is damaged is left out, unless no other is left. */
  static open(resultsPath: string, runs?: readonly string[]): Store {
    const folders = RunFolder.list(resultsPath, runs);
    if (folders.length === 0) throw noRunsError(resultsPath);
    const snapshots = folders.map(currentSnapshot);
    const lost: Damage[] = [];
    const changed = folders
      .filter((_, index) => !snapshots[index])
      .flatMap(
        (folder) =>
          unlessDamaged(
            () => listChanges(folder),
            (damage) => lost.push(damage),
          ) ?? [],
      );
    if (lost.length === folders.length) throw new InputError(lost.map(({ message }) => message).join("\n"));
    for (const damage of lost) announce(damage);
    return new Store(
      snapshots.flatMap((snapshot) => snapshot ?? []),
      changed,
    );
  }

  /** DuckDB is loaded only now, since a slice of runs that have no snapshot does without it. It owns one that it is given. */
  async connect(opened?: Database): Promise<Database> {
    if (!this.#database) {
      this.#database = opened ?? (await openDatabase(this.#settings));
      if (this.#readsRecords) await this.#database.run("CREATE SCHEMA recent");
    }
    return this.#database;
  }

  /** With no run at all, the empty tables of recent rows give each view its columns. */
  get #readsRecords(): boolean {
    return this.changed.length > 0 || this.snapshots.length === 0;
  }

  /** Creates these views. A view exists only once it is asked for, so that a query pays only for what it reads. */
  async use(tables: readonly TableName[]): Promise<void> {
    const database = await this.connect();
    const missing = new Set(tables).difference(this.#views);
    if (this.#readsRecords) {
      const sources = new Set([...missing].flatMap((table) => viewOf(table).sources)).difference(this.#loaded);
      await loadRecentRows(database, this.changed, [...sources]);
      for (const table of sources) this.#loaded.add(table);
    }
    for (const table of missing) {
      const parts = [
        ...(this.snapshots.length > 0 ? [`FROM ${this.scanOf(table)}`] : []),
        ...(this.#readsRecords ? [`(${viewOf(table).query})`] : []),
      ];
      await database.run(`CREATE VIEW ${table} AS ${parts.join(" UNION ALL ")}`);
      this.#views.add(table);
    }
  }

  /** The table's rows in the snapshots alone, of which there must be one. */
  scanOf(table: TableName): string {
    return parquetScan(this.snapshots.map((snapshot) => snapshot.pathOf(table)));
  }

  /** Creates the table `aggregates`, which no view of units ever reads. */
  async useAggregates(resultsPath: string, name = "aggregates"): Promise<void> {
    const rows = loadAggregates(resultsPath).flatMap(aggregatesTable.rowsOf);
    const [query, values] = rowsQuery(aggregatesTable.types, rows);
    await (await this.connect()).run(`CREATE OR REPLACE TABLE ${name} AS ${query}`, values);
  }

  /** For matrix's own queries. The rows cross as JSON, which is quicker than value by value and keeps numbers. */
  async select<Row>(sql: string): Promise<Row[]> {
    const result = await (await this.connect()).run(`SELECT to_json(found) FROM (${sql}) found`);
    const [rows = []] = await result.getColumns();
    return JSON.parse(`[${rows}]`);
  }

  [Symbol.dispose](): void {
    this.#database?.[Symbol.dispose]();
  }
}
