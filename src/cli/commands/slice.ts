import type { AggregateSlice } from "../../analysis/aggregates.ts";
import type { Dataset } from "../../analysis/dataset.ts";
import type { MissingPolicy } from "../../analysis/measures.ts";
import { parseFilter } from "../../analysis/select.ts";
import type { Slice, SliceQuery } from "../../analysis/slice.ts";
import { sliceResults } from "../../library/slices.ts";
import { InputError } from "../../support/errors.ts";
import { EXIT } from "../exit-codes.ts";
import {
  AGGREGATE_PIVOT_CELL,
  aggregateNotes,
  EXACT_AGGREGATE_CELLS,
  READABLE_AGGREGATE_CELLS,
} from "../output/aggregate-tables.ts";
import { sliceNotes } from "../output/slice-notes.ts";
import { exactCells, longTable, pivotTable, readableCells, readablePivotCell } from "../output/slice-tables.ts";
import { type Format, renderTable } from "../output/table.ts";
import { printableLine } from "../output/text.ts";

interface Options {
  by?: string[];
  where?: string[];
  measures?: string[];
  pivot?: string;
  sameTasks?: boolean;
  aggregates?: boolean;
  missing: MissingPolicy;
  format: Format | "parquet";
}

interface Layout {
  pivot: boolean;
  readable: boolean;
}

export default async function sliceCommand({ pivot, format, aggregates, ...options }: Options): Promise<number> {
  if (format === "parquet" && process.stdout.isTTY) {
    throw new InputError("Parquet is not text. Send it to a file: matrix slice --format parquet > slice.parquet");
  }
  const down = (options.by ?? ["model", "harness"]).filter((name) => name !== pivot);
  const query = { ...options, by: pivot ? [...down, pivot] : down, where: options.where?.map(parseFilter) };
  const layout = { pivot: Boolean(pivot), readable: format === "table" || format === "markdown" };

  const sliced = await sliceResults(".", query, aggregates);
  const { table, notes } =
    sliced.of === "aggregates"
      ? aggregateReport(sliced.result, layout)
      : unitReport(sliced.dataset, query, sliced.result, layout);
  if (sliced.of === "units" && sliced.hasAggregates)
    notes.push("Imported aggregates are not part of this. See --aggregates.");

  if (format === "parquet") {
    const { renderParquet } = await import("../output/parquet.ts");
    process.stdout.write(await renderParquet(table, down.length));
  } else {
    process.stdout.write(renderTable(table, format));
  }
  for (const note of notes) console.error(printableLine(note));
  return EXIT.ok;
}

function unitReport(dataset: Dataset, query: SliceQuery, result: Slice, { pivot, readable }: Layout) {
  const cells = !readable ? exactCells(result) : pivot ? readablePivotCell : readableCells(result);
  const table = (pivot ? pivotTable : longTable)(result, cells, readable);
  return { table, notes: sliceNotes(dataset, query, result, readable) };
}

function aggregateReport(result: AggregateSlice, { pivot, readable }: Layout) {
  const cells = !readable ? EXACT_AGGREGATE_CELLS : pivot ? AGGREGATE_PIVOT_CELL : READABLE_AGGREGATE_CELLS;
  return { table: (pivot ? pivotTable : longTable)(result, cells, readable), notes: aggregateNotes(result) };
}
