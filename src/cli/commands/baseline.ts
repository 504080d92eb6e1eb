import { makeBaseline } from "../../library/gate.ts";
import { EXIT } from "../exit-codes.ts";
import { countOf } from "../output/quantities.ts";
import { printableLine } from "../output/text.ts";

export default async function baseline(name: string, runName: string | undefined): Promise<number> {
  const { run, path, unscored } = await makeBaseline(".", name, runName);
  console.error(printableLine(`Saved run ${run} as ${path}.`));
  if (unscored === 0) return EXIT.ok;
  console.error(`It has no score for ${countOf(unscored, "unit")}. Resume the run and save it again.`);
  return EXIT.unfinished;
}
