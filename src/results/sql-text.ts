export function sqlString(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

export function sqlName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** DuckDB would take the brackets in a folder's name for a pattern. */
export function sqlPath(path: string): string {
  return sqlString(path.replace(/[*?[]/g, "[$&]"));
}

export function parquetScan(paths: readonly string[]): string {
  return `read_parquet([${paths.map(sqlPath)}], hive_partitioning = false)`;
}
