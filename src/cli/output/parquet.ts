import { mkdtempDisposable, readFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openDatabase, rowsQuery } from "../../results/database.ts";
import { sqlName, sqlString } from "../../results/sql-text.ts";
import type { Table } from "./table.ts";

/** The first `labels` columns are text. The others hold numbers or truth values. */
export async function renderParquet({ columns, rows }: Table, labels: number): Promise<Buffer> {
  const typeOf = (column: number) =>
    column < labels ? "VARCHAR" : rows.some((row) => typeof row[column] === "boolean") ? "BOOLEAN" : "DOUBLE";
  const [query, values] = rowsQuery(
    Object.fromEntries(columns.map((_, column) => [column, typeOf(column)])),
    rows.map((row) => ({ ...row })),
  );
  using database = await openDatabase();
  await using folder = await mkdtempDisposable(join(tmpdir(), "matrix-parquet-"));
  const path = join(folder.path, "table.parquet");
  await database.run(`COPY (FROM (${query}) named(${columns.map(sqlName)})) TO ${sqlString(path)}`, values);
  return await readFile(path);
}
