import { at, STATUSES } from "../../analysis/dataset.ts";
import { compareValues, type Value } from "../../analysis/dimensions.ts";
import type { Slice, SliceRow } from "../../analysis/slice.ts";
import { SELF_REPORTED } from "../../catalog/harnesses/agent/self-reported.ts";
import { InputError } from "../../support/errors.ts";
import { formatInterval, formatNumber } from "./numbers.ts";
import type { Table } from "./table.ts";

/** What a row of a slice becomes, beside its dimensions. */
export interface Cells<Row = SliceRow> {
  /** The names of the columns; in a pivot, what follows the column's value. */
  columns: string[];
  of(row: Row): unknown[];
}

/** All that laying out needs of a row, whether of units or of aggregates. */
type Placed = Pick<SliceRow, "values" | "scripted"> & { selfReported?: boolean };
type Rows<Row> = { dimensions: string[]; rows: Row[] };

const COUNTS = [...STATUSES, "planned"] as const;

/** For programs: nothing rounded, one number to a column. */
export function exactCells({ measures }: Slice): Cells {
  return {
    columns: [
      ...measures.flatMap((name) => [name, `${name}_low`, `${name}_high`]),
      "rank",
      ...COUNTS,
      "scripted",
      "self_reported",
      "restarted",
    ],
    of: (row) => [
      ...row.estimates.flatMap((estimate) => [estimate?.value, estimate?.low, estimate?.high]),
      row.rank,
      ...COUNTS.map((count) => row[count]),
      row.scripted,
      row.selfReported,
      row.restarted,
    ],
  };
}

export function readableCells({ measures, rows }: Slice): Cells {
  const ranks = rows.some(({ rank }) => rank !== null);
  const counts = rows.some(({ restarted }) => restarted > 0) ? [...COUNTS, "restarted" as const] : COUNTS;
  const hasNotes = rows.some((row) => noteOn([row]));
  return {
    columns: [
      ...measures.flatMap((name) => [name, "95% interval"]),
      ...(ranks ? ["rank"] : []),
      ...counts,
      ...(hasNotes ? ["note"] : []),
    ],
    of: (row) => [
      ...row.estimates.flatMap((estimate) => [formatNumber(estimate?.value), formatInterval(estimate)]),
      ...(ranks ? [row.rank] : []),
      ...counts.map((count) => row[count]),
      ...(hasNotes ? [noteOn([row])] : []),
    ],
  };
}

export const readablePivotCell: Cells = {
  columns: [""],
  of: ({ estimates: [estimate], scored, planned, restarted }) => {
    const interval = formatInterval(estimate);
    return [
      `${formatNumber(estimate?.value) || "–"}${interval && ` (${interval})`} ${scored}/${planned}${restarted > 0 ? `, ${restarted} restarted` : ""}`,
    ];
  },
};

export function longTable<Row extends Placed>(slice: Rows<Row>, cells: Cells<Row>, readable: boolean): Table {
  const rows = slice.rows.map((row) => [...(readable ? row.values.map(labelOf) : row.values), ...cells.of(row)]);
  return withDistinctDimensions(slice.dimensions, cells.columns, rows);
}

/** The slice's last dimension runs across. */
export function pivotTable<Row extends Placed>(slice: Rows<Row>, cells: Cells<Row>, readable: boolean): Table {
  const acrossOf = (row: Row) => at(row.values, row.values.length - 1);
  const columns = Map.groupBy(slice.rows, acrossOf);
  const across = [...columns.keys()].sort(compareValues);
  const lines = [...Map.groupBy(slice.rows, (row) => JSON.stringify(row.values.slice(0, -1))).values()];
  // The label goes where the model is named, or else on each line.
  const labelsColumns = readable && (slice.dimensions.length === 1 || slice.dimensions.at(-1) === "model");
  const labelledDimension = labelsColumns ? -1 : Math.max(0, slice.dimensions.indexOf("model"));

  const headings = across.flatMap((value) => {
    const heading = noted(value, labelsColumns ? columns.get(value) : []);
    return cells.columns.map((name) => (name ? `${heading}.${name}` : heading));
  });
  const rows = lines.map((line) => {
    const byValue = new Map(line.map((row) => [acrossOf(row), row]));
    const values = at(line, 0).values.slice(0, -1);
    return [
      ...values.map((value, index) => (readable ? noted(value, index === labelledDimension ? line : []) : value)),
      ...across.flatMap((value) => {
        const row = byValue.get(value);
        return row ? cells.of(row) : cells.columns.map(() => null);
      }),
    ];
  });
  return withDistinctDimensions(slice.dimensions.slice(0, -1), headings, rows);
}

function withDistinctDimensions(dimensions: string[], columns: string[], rows: unknown[][]): Table {
  const clash = dimensions.find((name) => columns.includes(name));
  if (clash)
    throw new InputError(`"${clash}" is also a column of the table. Say whose tag it is, as in task.${clash}.`);
  return { columns: [...dimensions, ...columns], rows };
}

function noteOn(rows: readonly Placed[]): string {
  const notes = [
    rows.some((row) => row.scripted) && "scripted",
    rows.some((row) => row.selfReported) && "self-reported",
  ];
  return notes.filter(Boolean).join(", ");
}

function noted(value: Value, rows: readonly Placed[] = []): string {
  const note = noteOn(rows);
  return note && value !== SELF_REPORTED ? `${labelOf(value)} (${note})` : labelOf(value);
}

function labelOf(value: Value): string {
  return String(value ?? "(none)");
}
