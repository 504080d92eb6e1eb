import { removeRuns } from "../../library/remove.ts";
import { RESULTS_FOLDER } from "../../results/run-folder.ts";
import { EXIT } from "../exit-codes.ts";
import { printableLine } from "../output/text.ts";

export default async function remove(names: string[]): Promise<number> {
  for (const run of await removeRuns(RESULTS_FOLDER, names)) {
    console.error(printableLine(`Removed the run "${run}", and the content that only it used.`));
  }
  return EXIT.ok;
}
