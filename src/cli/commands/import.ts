import { importResults } from "../../library/import/import.ts";
import { RESULTS_FOLDER } from "../../results/run-folder.ts";
import { EXIT } from "../exit-codes.ts";
import { countOf } from "../output/quantities.ts";
import { printableLine } from "../output/text.ts";

export default async function importCommand(paths: string[], options: { as?: string }): Promise<number> {
  const { runs, aggregates } = await importResults(RESULTS_FOLDER, paths, options.as);
  for (const { run, outcome, newRecords } of runs) {
    console.error(printableLine(`${run}: ${outcome}, with ${countOf(newRecords, "new record")}`));
  }
  if (aggregates.found > 0) {
    console.error(
      `${countOf(aggregates.found, "aggregate")}, ${aggregates.added} of them new. They hold means, not units: see "matrix slice --aggregates".`,
    );
  }
  return EXIT.ok;
}
