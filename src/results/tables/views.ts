import { SELF_REPORTED } from "../../catalog/harnesses/agent/self-reported.ts";
import { sqlString } from "../sql-text.ts";
import { planTables, unitTables } from "./plan.ts";
import { attemptTables, gradeTables, labelTables, STANDING_LABELS } from "./records.ts";
import { trajectoryTables } from "./trajectory.ts";

/** The rows of runs that changed since their snapshot, as they sit in the schema `recent`. */
export const TABLES = {
  ...planTables,
  ...unitTables,
  ...attemptTables,
  ...gradeTables,
  ...labelTables,
  ...trajectoryTables,
};

export type TableName = keyof typeof TABLES;

export const TABLE_NAMES = Object.keys(TABLES) as TableName[];

/** Unknown if any part is. An attempt that got no reply cost nothing. */
const totalOf = (column: string, when: string) =>
  `CASE WHEN count(*) FILTER (${when} AND ${column} IS NULL) = 0 THEN coalesce(sum(${column}) FILTER (${when}), 0) END`;

/** Sorted, so that a slice reads memory in order. */
export const LATEST_UNITS = `
  WITH numbered AS (
    SELECT run, unit, attempt, replies, cost_usd, replayed_cost_usd, attempt < max(attempt) OVER (PARTITION BY run, unit) AS abandoned
    FROM recent.attempts
  ), tried AS (
    SELECT run, unit,
      -- A call that a later attempt replayed counts there.
      abs(round(${totalOf("cost_usd", "abandoned AND (replies > 0 OR cost_usd > 0)")} - sum(replayed_cost_usd), 12)) AS abandoned_cost_usd
    FROM numbered GROUP BY run, unit
  ), judging AS (
    SELECT run, unit, ${totalOf("judge_cost_usd", "judged")} AS judge_cost_usd
    FROM (
      SELECT run, unit, judged, judge_cost_usd FROM recent.grades
      UNION ALL SELECT run, unit, judged, judge_cost_usd FROM recent.attempts WHERE judged
    ) GROUP BY run, unit
  ), revealing AS (
    -- Some harnesses mark a call only when it fails. Without their clean units, an error rate would be far too high.
    SELECT DISTINCT run, harness FROM recent.attempts WHERE tool_calls > 0 AND tool_errors IS NOT NULL
  )
  SELECT
    run, p.model, p.harness, p.task, p.repeat,
    p.status, p.cause, p.message, p.score, p.passed, p.safety_violation, f.label AS failure, f.source AS failure_source, g.measures,
    a.input_tokens, a.cache_read_tokens, a.cache_write_tokens, a.output_tokens, a.reasoning_tokens,
    a.cost_usd, judging.judge_cost_usd, tried.abandoned_cost_usd,
    a.duration_ms, a.agent_ms, a.waited_ms, a.steps, a.tool_calls,
    coalesce(a.tool_errors, if(a.tool_calls > 0 AND r.harness IS NOT NULL, 0, NULL)) AS tool_errors, a.provider_retries,
    a.started_at, m.scripted, p.model = ${sqlString(SELF_REPORTED)} AS self_reported, unit, p.attempt, p.grade, p.restarted
  FROM recent.units p
  LEFT JOIN recent.models m USING (run, model)
  LEFT JOIN revealing r USING (run, harness)
  LEFT JOIN tried USING (run, unit)
  LEFT JOIN judging USING (run, unit)
  LEFT JOIN recent.attempts a USING (run, unit, attempt)
  LEFT JOIN recent.grades g USING (run, unit, attempt, grade)
  LEFT JOIN (${STANDING_LABELS}) f USING (run, unit, attempt, grade)
  ORDER BY run, p.model, p.harness, p.task, p.repeat`;

const UNIT_SOURCES: TableName[] = ["units", "models", "attempts", "grades", "failures", "labels"];

/** Only the rows behind what `units` shows, so that a retry or a regrade counts nothing twice. */
function ofLatest(table: TableName, keys: string, rows = `recent.${table}`) {
  return {
    query: `SELECT run, u.model, u.harness, u.task, u.repeat, d.* EXCLUDE (run)
      FROM ${rows} d JOIN recent.latest u USING (run, unit, ${keys})`,
    sources: [table, ...UNIT_SOURCES],
  };
}

/** How a public view is made from the recent rows, and which of them it reads. `recent.latest` holds `LATEST_UNITS`. */
export function viewOf(table: TableName): { query: string; sources: TableName[] } {
  if (table === "units") return { query: "FROM recent.latest", sources: UNIT_SOURCES };
  if (table === "checks") return ofLatest(table, "attempt, grade");
  if (table === "failures") return ofLatest(table, "attempt, grade", `(${STANDING_LABELS})`);
  if (table in trajectoryTables) return ofLatest(table, "attempt");
  return { query: `FROM recent.${table}`, sources: [table] };
}
