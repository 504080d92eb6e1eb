import { loadDataset } from "../../analysis/load/load-dataset.ts";
import { parseFilter } from "../../analysis/select.ts";
import { pickSubset, SUBSET_COLUMNS } from "../../analysis/subset.ts";
import { RESULTS_FOLDER } from "../../results/run-folder.ts";
import { InputError } from "../../support/errors.ts";
import { EXIT } from "../exit-codes.ts";
import { type Format, renderTable } from "../output/table.ts";
import { printableLine, someOf } from "../output/text.ts";

interface Options {
  size: number;
  where?: string[];
  format: Format | "ids";
}

export default async function subset({ size, where, format }: Options): Promise<number> {
  const dataset = await loadDataset(RESULTS_FOLDER, SUBSET_COLUMNS);
  const { tasks, uncovered } = pickSubset(dataset, size, where?.map(parseFilter));
  if (tasks.length === 0) throw new InputError("--where: no task meets every filter. Drop one of them.");

  if (format === "ids") {
    console.log(printableLine(tasks.map(({ task }) => task).join(",")));
  } else {
    const listed = (covers: string[]) =>
      format === "json" ? covers : someOf(covers, format === "csv" ? covers.length : 4);
    const rows = tasks.map(({ task, failed, scored, covers }) => [task, failed, scored, listed(covers)]);
    process.stdout.write(renderTable({ columns: ["task", "failed", "scored", "covers"], rows }, format));
  }
  if (uncovered.length > 0) console.error(printableLine(`Not covered: ${someOf(uncovered)}. Raise --size.`));
  return EXIT.ok;
}
