import { randomUUID } from "node:crypto";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { DuckDBConnection } from "@duckdb/node-api";
import { toJson } from "../support/atomic-file.ts";
import { sqlString } from "./sql-text.ts";

export type Database = DuckDBConnection & Disposable;

export type Settings = Record<string, string>;

/** An in-memory DuckDB, which locks nothing, downloads nothing and spills outside the results. */
export async function openDatabase(settings: Settings = {}): Promise<Database> {
  const { DuckDBInstance } = await import("@duckdb/node-api");
  const instance = await DuckDBInstance.create(":memory:", {
    autoinstall_known_extensions: "false",
    autoload_known_extensions: "false",
    temp_directory: join(tmpdir(), `matrix-duckdb-${randomUUID()}`),
    ...settings,
  });
  const connection = await instance.connect();
  return Object.assign(connection, {
    [Symbol.dispose]() {
      connection.closeSync();
      instance.closeSync();
    },
  });
}

/** A query of `rows`, which travel as one JSON parameter: several times quicker than a call for each value. */
export function rowsQuery(types: Record<string, string>, rows: readonly object[]): [sql: string, values: string[]] {
  const shape = sqlString(JSON.stringify([types]));
  return [`SELECT unnest(item) FROM (SELECT unnest(from_json($1, ${shape})) AS item)`, [toJson(rows)]];
}
