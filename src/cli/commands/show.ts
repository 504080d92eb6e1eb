import { pipeline } from "node:stream/promises";
import { parseFilter } from "../../analysis/select.ts";
import { onlyUnit, pickUnits } from "../../library/units/pick-units.ts";
import { bytesOfFile, reportOn, textOfFile } from "../../library/units/show.ts";
import { compareReplay } from "../../results/replay-comparison.ts";
import { isReplayName } from "../../results/replay-folder.ts";
import { RESULTS_FOLDER } from "../../results/run-folder.ts";
import type { StoredUnit } from "../../results/stored-unit.ts";
import { InputError } from "../../support/errors.ts";
import { EXIT } from "../exit-codes.ts";
import { renderReplay } from "../output/replay.ts";
import { renderTable } from "../output/table.ts";
import { printableJson, printableText, whereFlags } from "../output/text.ts";
import { renderUnit, shortId, unitList } from "../output/unit.ts";

const MAX_LISTED = 100;

interface Options {
  where?: string[];
  file?: string;
  raw?: boolean;
  full?: boolean;
  format: "table" | "json";
}

export default async function show(id: string | undefined, options: Options): Promise<number> {
  const { file, raw = false, full = false, format } = options;
  if (raw && (file === undefined || process.stdout.isTTY)) {
    throw new InputError("--raw is for saving a file: matrix show ID --file PATH --raw > copy");
  }
  const units = await pickUnits(".", id, options.where);
  if (file !== undefined) await showFile(onlyUnit(units), file, raw);
  else if (units.length > 1) list(units, options);
  else {
    const report = reportOn(onlyUnit(units));
    const replay = isReplayName(report.run) ? compareReplay(RESULTS_FOLDER, onlyUnit(units).folder) : undefined;
    if (format === "json") process.stdout.write(`${printableJson({ ...report, replay }, 2)}\n`);
    else process.stdout.write(`${replay ? `${renderReplay(replay)}\n` : ""}${renderUnit(report, full)}`);
    if (format === "table" && !replay && report.kept !== "nothing") {
      console.error(
        `\nTo look around its workspace: matrix shell ${shortId(report)}${whereFlags(options.where?.filter(isOnRun))}`,
      );
    }
  }
  return EXIT.ok;
}

/** A unit has the same id in every run, so a suggested command keeps the choice of run. */
function isOnRun(filter: string): boolean {
  return parseFilter(filter).dimension === "run";
}

function list(units: StoredUnit[], { format, full, where }: Options): void {
  const shown = format === "json" || full ? units : units.slice(0, MAX_LISTED);
  process.stdout.write(renderTable(unitList(shown, format === "table"), format));
  const rest = shown.length < units.length ? ` These are the first ${shown.length}; --full lists all.` : "";
  const example = shown.find(({ attribution }) => attribution) ?? shown[0];
  console.error(
    `${units.length} units match.${rest} To see one: matrix show ${example && shortId(example)}${whereFlags(where?.filter(isOnRun))}`,
  );
}

async function showFile(unit: StoredUnit, path: string, raw: boolean): Promise<void> {
  if (raw) await pipeline(bytesOfFile(unit, path), process.stdout, { end: false });
  else process.stdout.write(printableText(textOfFile(unit, path)));
}
