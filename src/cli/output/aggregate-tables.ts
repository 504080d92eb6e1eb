import { AGGREGATE_NOTE, type AggregateRow, type AggregateSlice } from "../../analysis/aggregates.ts";
import { formatNumber, SCRIPTED_NOTE } from "./numbers.ts";
import type { Cells } from "./slice-tables.ts";

export const EXACT_AGGREGATE_CELLS: Cells<AggregateRow> = {
  columns: ["score", "score_low", "score_high", "rank", "submissions", "aggregate", "scripted"],
  of: (row) => [row.score, null, null, row.rank, row.submissions, true, row.scripted],
};

export const READABLE_AGGREGATE_CELLS: Cells<AggregateRow> = {
  columns: ["score", "rank", "submissions", "note"],
  of: (row) => [formatNumber(row.score), row.rank, row.submissions, row.scripted ? "aggregate, scripted" : "aggregate"],
};

export const AGGREGATE_PIVOT_CELL: Cells<AggregateRow> = {
  columns: [""],
  of: (row) => [`${formatNumber(row.score)} (aggregate)`],
};

export function aggregateNotes({ rows }: AggregateSlice): string[] {
  const notes = [
    rows.length === 0 ? "No imported aggregate meets every filter." : AGGREGATE_NOTE,
    new Set(rows.map(({ rank }) => rank === null)).size > 1 &&
      "A row with no rank is over other models, harnesses or tasks than its rivals.",
    rows.some(({ scripted }) => scripted) && SCRIPTED_NOTE,
  ];
  return notes.filter((note) => note !== false);
}
