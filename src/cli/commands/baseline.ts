import { saveBaseline } from "../../analysis/load/baseline-file.ts";
import { loadRun } from "../../analysis/load/load-units.ts";
import { RESULTS_FOLDER } from "../../results/run-folder.ts";
import { InputError } from "../../support/errors.ts";
import { EXIT } from "../exit-codes.ts";
import { countOf } from "../output/quantities.ts";
import { printableLine } from "../output/text.ts";

export default async function baseline(name: string, run: string | undefined): Promise<number> {
  const results = await loadRun(RESULTS_FOLDER, run);
  const unscored = results.units.filter(({ status }) => status !== "scored").length;
  if (unscored === results.units.length) throw new InputError(`Run ${results.run} has no score yet. Resume it first.`);
  const path = await saveBaseline(".", name, results);
  console.error(printableLine(`Saved run ${results.run} as ${path}.`));
  if (unscored === 0) return EXIT.ok;
  console.error(`It has no score for ${countOf(unscored, "unit")}. Resume the run and save it again.`);
  return EXIT.unfinished;
}
