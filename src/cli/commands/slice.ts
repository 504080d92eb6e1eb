import { loadDataset } from "../../analysis/load/load-dataset.ts";
import { columnsFor, type MissingPolicy } from "../../analysis/measures.ts";
import { parseFilter } from "../../analysis/select.ts";
import { slice } from "../../analysis/slice.ts";
import { InputError } from "../../errors.ts";
import { RESULTS_FOLDER } from "../../results/run-folder.ts";
import { EXIT } from "../exit-codes.ts";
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
  missing: MissingPolicy;
  format: Format | "parquet";
}

export default async function sliceCommand({ pivot, format, ...options }: Options): Promise<number> {
  if (format === "parquet" && process.stdout.isTTY) {
    throw new InputError("Parquet is not text. Send it to a file: matrix slice --format parquet > slice.parquet");
  }
  const down = (options.by ?? ["model", "harness"]).filter((name) => name !== pivot);
  const query = { ...options, by: pivot ? [...down, pivot] : down, where: options.where?.map(parseFilter) };
  const dataset = await loadDataset(RESULTS_FOLDER, columnsFor(query.measures ?? []));
  const result = slice(dataset, query);

  const readable = format === "table" || format === "markdown";
  const cells = !readable ? exactCells(result) : pivot ? readablePivotCell : readableCells(result);
  const table = (pivot ? pivotTable : longTable)(result, cells, readable);
  if (format === "parquet") {
    const { renderParquet } = await import("../output/parquet.ts");
    process.stdout.write(await renderParquet(table, down.length));
  } else {
    process.stdout.write(renderTable(table, format));
  }
  for (const note of sliceNotes(dataset, query, result, readable)) console.error(printableLine(note));
  return EXIT.ok;
}
