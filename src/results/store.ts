import { InputError } from "../errors.ts";
import { type Database, openDatabase } from "./database.ts";
import { loadRecentRows } from "./recent-rows.ts";
import { RunFolder } from "./run-folder.ts";
import { type ChangedRun, currentSnapshot, listChanges } from "./run-state.ts";
import type { Snapshot } from "./snapshot.ts";
import { parquetScan } from "./sql-text.ts";
import { type TableName, viewOf } from "./tables/views.ts";

/** The results as they stood when it was opened: snapshots plus recent records. It writes nothing. */
export class Store implements Disposable {
  readonly database: Database;
  readonly #snapshots: Snapshot[];
  readonly #changed: ChangedRun[];
  readonly #views = new Set<TableName>();
  readonly #loaded = new Set<TableName>();

  private constructor(database: Database, snapshots: Snapshot[], changed: ChangedRun[]) {
    this.database = database;
    this.#snapshots = snapshots;
    this.#changed = changed;
  }

  /** Every run, or only those named. */
  static open(resultsPath: string, runs?: readonly string[]): Promise<Store> {
    const folders = RunFolder.list(resultsPath).filter(({ run }) => runs?.includes(run) ?? true);
    if (folders.length === 0) throw new InputError(`${resultsPath}: holds no results yet. Start with "matrix run".`);
    const snapshots = folders.map(currentSnapshot);
    const changed = folders.filter((_, index) => !snapshots[index]).map(listChanges);
    return Store.over(
      snapshots.flatMap((snapshot) => snapshot ?? []),
      changed,
    );
  }

  static async over(snapshots: Snapshot[], changed: ChangedRun[]): Promise<Store> {
    const database = await openDatabase();
    if (changed.length > 0) await database.run("CREATE SCHEMA recent");
    return new Store(database, snapshots, changed);
  }

  /** Creates these views. A view exists only once it is asked for, so that a query pays only for what it reads. */
  async use(tables: readonly TableName[]): Promise<void> {
    const missing = new Set(tables).difference(this.#views);
    if (this.#changed.length > 0) {
      const sources = new Set([...missing].flatMap((table) => viewOf(table).sources)).difference(this.#loaded);
      await loadRecentRows(this.database, this.#changed, [...sources]);
      for (const table of sources) this.#loaded.add(table);
    }
    for (const table of missing) {
      const paths = this.#snapshots.map((snapshot) => snapshot.pathOf(table));
      const parts = [
        ...(paths.length > 0 ? [`FROM ${parquetScan(paths)}`] : []),
        ...(this.#changed.length > 0 ? [`(${viewOf(table).query})`] : []),
      ];
      await this.database.run(`CREATE VIEW ${table} AS ${parts.join(" UNION ALL ")}`);
      this.#views.add(table);
    }
  }

  /** For matrix's own queries. The rows cross as JSON, which is quicker than value by value and keeps numbers. */
  async select<Row>(sql: string): Promise<Row[]> {
    const result = await this.database.run(`SELECT to_json(found) FROM (${sql}) found`);
    const [rows = []] = await result.getColumns();
    return JSON.parse(`[${rows}]`);
  }

  [Symbol.dispose](): void {
    this.database[Symbol.dispose]();
  }
}
