import type { TaskReport } from "../../library/validate/report.ts";
import { countOf } from "./quantities.ts";
import { type Format, renderTable } from "./table.ts";

/** A row for each task. Outside JSON, a table of the findings follows. */
export function renderValidation(reports: readonly TaskReport[], format: Format): string {
  const columns = ["task", "solution", "idle", "stable", "hidden", "judged", "findings"] as const;
  if (format === "json") {
    return renderTable({ columns: [...columns], rows: reports.map((row) => columns.map((key) => row[key])) }, format);
  }
  const rows = reports.map(({ task, solution, idle, stable, hidden, judged, findings }) => [
    task,
    ...[solution, idle].map((score) => score?.toFixed(2) ?? "-"),
    ...[stable, hidden, judged].map((flag) => (flag === null ? "-" : flag ? "yes" : "no")),
    findings.length,
  ]);
  const findings = reports.flatMap(({ task, findings }) => findings.map(({ kind, message }) => [task, kind, message]));
  return [
    renderTable({ columns: [...columns], rows }, format),
    ...(findings.length > 0 ? [renderTable({ columns: ["task", "finding", "detail"], rows: findings }, format)] : []),
  ].join("\n");
}

export function summarizeValidation(reports: readonly TaskReport[]): string {
  const tasksWith = (test: (report: TaskReport) => boolean) => reports.filter(test).length;
  const kinds = [...new Set(reports.flatMap(({ findings }) => findings.map(({ kind }) => kind)))].sort();
  const counts = kinds.map((kind) => `${kind} ${tasksWith(({ findings }) => findings.some((f) => f.kind === kind))}`);
  const flawed = tasksWith(({ findings }) => findings.length > 0);
  const judged = tasksWith((report) => report.judged);
  const unsolved = tasksWith(({ solution }) => solution === null);
  return [
    flawed > 0
      ? `Findings in ${flawed} of ${countOf(reports.length, "task")}: ${counts.join(", ")}.`
      : `No findings in ${countOf(reports.length, "task")}.`,
    ...(judged > 0 ? [`Judges were left out of ${countOf(judged, "task")}: these scores are the checks' alone.`] : []),
    ...(unsolved > 0
      ? [`No solution was scored for ${countOf(unsolved, "task")}, so nothing shows that full marks can be had.`]
      : []),
  ].join("\n");
}
