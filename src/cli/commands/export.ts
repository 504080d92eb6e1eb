import { join } from "node:path";
import { parseFilter } from "../../analysis/select.ts";
import { exportUnits } from "../../library/export/export.ts";
import { RESULTS_FOLDER } from "../../results/run-folder.ts";
import { EXIT } from "../exit-codes.ts";
import { countOf } from "../output/quantities.ts";
import { printableLine } from "../output/text.ts";

interface Options {
  where?: string[];
  out?: string;
}

export default async function exportCommand(format: string, options: Options): Promise<number> {
  const { where, out = join(RESULTS_FOLDER, "exports", format) } = options;
  const note = (text: string) => console.error(printableLine(text));

  let written = 0;
  for await (const path of exportUnits(RESULTS_FOLDER, { format, where: where?.map(parseFilter), out, note })) {
    console.log(printableLine(path));
    written++;
  }
  note(`Wrote ${countOf(written, "file")} under ${out}.`);
  return EXIT.ok;
}
