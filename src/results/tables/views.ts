import { fileTables } from "./files.ts";
import { planTables } from "./plan.ts";
import { attemptTables, gradeTables, labelTables } from "./records.ts";
import { trajectoryTables } from "./trajectory.ts";
import { unitTables } from "./units.ts";

/** The rows of runs that changed since their snapshot, as they sit in the schema `recent`. */
export const TABLES = {
  ...planTables,
  ...unitTables,
  ...attemptTables,
  ...gradeTables,
  ...labelTables,
  ...trajectoryTables,
  ...fileTables,
};

export type TableName = keyof typeof TABLES;

export const TABLE_NAMES = Object.keys(TABLES) as TableName[];

/** The rows behind what `units` shows, so that a retry or a regrade counts nothing twice. */
const BEHIND_UNIT = "d.run = u.run AND d.unit = coalesce(u.shared_from, u.unit) AND d.attempt = u.attempt";
const UNIT_KEYS = "u.run, u.model, u.harness, u.task, u.repeat, u.unit";

/** `units` names the label that stands, and this adds what its author said. */
const FAILURES = `
  SELECT ${UNIT_KEYS}, u.attempt, u.grade, d.label, d.step, d.detail, d.source, d.author
  FROM (FROM recent.labels UNION ALL BY NAME SELECT *, 'rule' AS source FROM recent.failures) d
  JOIN recent.units u ON ${BEHIND_UNIT} AND d.label = u.failure AND d.source = u.failure_source
  WHERE d.source = 'person' OR d.grade = u.grade
  QUALIFY row_number() OVER (PARTITION BY u.run, u.unit ORDER BY d.labelled_at DESC) = 1`;

function ofLatest(table: TableName, level: "attempt" | "grade") {
  return {
    query: `SELECT ${UNIT_KEYS}, d.* EXCLUDE (run, unit) FROM recent.${table} d
      JOIN recent.units u ON ${BEHIND_UNIT}${level === "grade" ? " AND d.grade = u.grade" : ""}`,
    sources: [table, "units" as const],
  };
}

/** How a public view is made from the recent rows, and which of them it reads. */
export function viewOf(table: TableName): { query: string; sources: TableName[] } {
  if (table === "checks") return ofLatest(table, "grade");
  if (table === "failures") return { query: FAILURES, sources: [table, "labels", "units"] };
  if (table in trajectoryTables || table in fileTables) return ofLatest(table, "attempt");
  return { query: `FROM recent.${table}`, sources: [table] };
}
