import { resolve } from "node:path";
import { DuckDBDecimalValue, type DuckDBValueConverter, type Json, JsonDuckDBValueConverter } from "@duckdb/node-api";
import { InputError, messageOf } from "../support/errors.ts";
import { aggregatePaths } from "./aggregates.ts";
import { AUDIT_COLUMNS, auditPaths, readAudit } from "./audit.ts";
import { type Database, openDatabase, rowsQuery } from "./database.ts";
import { runsQueriedBy } from "./queried-runs.ts";
import { RunFolder } from "./run-folder.ts";
import { sqlPath, sqlString } from "./sql-text.ts";
import { Store } from "./store.ts";
import { trajectoryTables } from "./tables/trajectory.ts";
import { TABLE_NAMES } from "./tables/views.ts";

export interface QueryResult {
  columns: string[];
  rows: Json[][];
}

const MAX_CELLS = 10_000_000;
/** Node.js could not print much more as one text. */
const MAX_TEXT_MB = 400;

const LISTS_TABLES = /\b(show|pragma|information_schema|pg_catalog|(duckdb|sqlite|pg)_\w+)\b/i;
const MISSING_TABLE = /Table with name .* does not exist/;

/** Runs a user's query, which can read the results and nothing else, and can change nothing. */
export async function runReadOnly(resultsPath: string, sql: string): Promise<QueryResult> {
  const folder = resolve(resultsPath);
  const readsAudit = LISTS_TABLES.test(sql) || /audit/i.test(sql);
  const needsNoRun = aggregatePaths(folder).length > 0 || (readsAudit && auditPaths(folder).length > 0);
  using opened = new DisposableStack();
  const database = opened.use(await openDatabase());
  const runs = runsQueriedBy(await requireOneQuery(database, sql));
  using store = openStore(folder, runs, needsNoRun);
  opened.move();
  await store.connect(database);
  // `steps` and `tool_calls` are columns too, so these costly views wait until DuckDB misses them.
  const named = TABLE_NAMES.filter((table) => !(table in trajectoryTables) && sql.toLowerCase().includes(table));
  await store.use(LISTS_TABLES.test(sql) ? TABLE_NAMES : named);
  if (LISTS_TABLES.test(sql) || /aggregates/i.test(sql)) await store.useAggregates(folder);
  if (readsAudit) {
    const [query, values] = rowsQuery(AUDIT_COLUMNS, readAudit(folder));
    await database.run(`CREATE TABLE audit AS ${query}`, values);
  }
  await database.run(`
    SET allowed_directories = [${sqlString(folder)}, ${sqlPath(folder)}];
    SET enable_external_access = false;
    SET lock_configuration = true`);
  try {
    return await select(database, sql).catch(async (error) => {
      if (!MISSING_TABLE.test(messageOf(error))) throw error;
      await store.use(TABLE_NAMES);
      return select(database, sql);
    });
  } catch (error) {
    if (error instanceof InputError) throw error;
    const views = MISSING_TABLE.test(messageOf(error))
      ? `\nThe views are: ${TABLE_NAMES.join(", ")}, aggregates, audit.`
      : "";
    throw new InputError(`${messageOf(error)}${views}`);
  }
}

function openStore(folder: string, runs: string[] | undefined, needsNoRun: boolean): Store {
  if (runs && RunFolder.list(folder, runs).length > 0) return Store.open(folder, runs);
  return needsNoRun && RunFolder.list(folder).length === 0 ? new Store([], []) : Store.open(folder);
}

/** Gives its syntax tree. By parsing alone: merely preparing an EXPORT creates its folder. */
async function requireOneQuery(database: Database, sql: string): Promise<object> {
  const [[tree] = []] = await (await database.run("SELECT json_serialize_sql($1::VARCHAR)", [sql])).getRows();
  const parsed: { statements?: unknown[]; error_type?: string; error_message?: string } = JSON.parse(String(tree));
  if (parsed.error_type === "parser") throw new InputError(`The query is not valid SQL: ${parsed.error_message}`);
  if (parsed.statements?.length !== 1) {
    throw new InputError(
      "The results are read-only. Give exactly one query: SELECT, DESCRIBE, SHOW, SUMMARIZE or PIVOT … IN (…).",
    );
  }
  return parsed;
}

async function select(database: Database, sql: string): Promise<QueryResult> {
  const result = await database.stream(sql);
  const isJson = result.columnTypes().map((_, column) => result.columnLogicalType(column).alias === "JSON");
  const parsed = (cell: Json, column: number) => (isJson[column] && typeof cell === "string" ? JSON.parse(cell) : cell);
  const columns = result.deduplicatedColumnNames();
  const rows: Json[][] = [];
  const tooLarge = (limit: string) =>
    new InputError(`The answer has over ${limit}. Add a LIMIT, or open results/matrix.duckdb.`);
  let characters = 0;
  const counting: DuckDBValueConverter<Json> = (value, type) => {
    if (typeof value === "string") characters += value.length;
    if (characters > MAX_TEXT_MB * 2 ** 20) throw tooLarge(`${MAX_TEXT_MB} MB of text`);
    return withNumbers(value, type, counting);
  };
  for await (const chunk of result.yieldConvertedRows(counting)) {
    if (rows.push(...chunk.map((row) => row.map(parsed))) * columns.length > MAX_CELLS) {
      throw tooLarge(`${MAX_CELLS} cells`);
    }
  }
  return { columns, rows };
}

/** The library's own converter turns every 64-bit integer and decimal into a string. */
const withNumbers: DuckDBValueConverter<Json> = (value, type, converter) => {
  if (typeof value === "bigint") return Number(value);
  if (value instanceof DuckDBDecimalValue) return value.toDouble();
  return JsonDuckDBValueConverter(value, type, converter);
};
