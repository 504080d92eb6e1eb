import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { loadUnits } from "../../analysis/load/load-units.ts";
import { parseFilter } from "../../analysis/select.ts";
import { EXPORT_FORMATS, type Exporter, type ExportFormat } from "../../library/export/formats.ts";
import { RESULTS_FOLDER } from "../../results/run-folder.ts";
import { replaceFile } from "../../support/atomic-file.ts";
import { InputError } from "../../support/errors.ts";
import { EXIT } from "../exit-codes.ts";
import { countOf } from "../output/quantities.ts";
import { printableLine } from "../output/text.ts";

interface Options {
  where?: string[];
  out?: string;
}

export default async function exportCommand(format: ExportFormat, options: Options): Promise<number> {
  const { where, out = join(RESULTS_FOLDER, "exports", format) } = options;
  const units = await loadUnits(RESULTS_FOLDER, where?.map(parseFilter));
  if (units.length === 0) throw new InputError("No unit meets every filter. Drop one of them.");
  const exporter: Exporter = (await EXPORT_FORMATS[format]()).default;
  const note = (text: string) => console.error(printableLine(text));

  let written = 0;
  for await (const file of exporter(units, note)) {
    const path = join(out, file.path);
    await mkdir(dirname(path), { recursive: true });
    await replaceFile(path, (temporaryPath) => writeFile(temporaryPath, file.content));
    console.log(printableLine(path));
    written++;
  }
  note(`Wrote ${countOf(written, "file")} under ${out}.`);
  return EXIT.ok;
}
