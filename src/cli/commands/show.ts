import { pipeline } from "node:stream/promises";
import { parseFilter } from "../../analysis/select.ts";
import { decodeText } from "../../grade/text.ts";
import { compareReplay } from "../../results/replay-comparison.ts";
import { isReplayName } from "../../results/replay-folder.ts";
import { RESULTS_FOLDER } from "../../results/run-folder.ts";
import { attemptOf, gradeOf, rowOf, type StoredUnit, trajectoryOf, workspaceOf } from "../../results/stored-unit.ts";
import { InputError } from "../../support/errors.ts";
import { didYouMean } from "../../support/suggest.ts";
import { EXIT } from "../exit-codes.ts";
import { renderReplay } from "../output/replay.ts";
import { renderTable } from "../output/table.ts";
import { printableJson, printableText, whereFlags } from "../output/text.ts";
import { filesIn, renderUnit, shortId, type UnitReport, unitList } from "../output/unit.ts";
import { onlyUnit, pickUnits } from "../pick-units.ts";

const MAX_TEXT_MB = 32;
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
  const units = await pickUnits(id, options.where);
  if (file !== undefined) await showFile(onlyUnit(units), file, raw);
  else if (units.length > 1) list(units, options);
  else {
    const report = reportOn(onlyUnit(units));
    const replay = isReplayName(report.run) ? compareReplay(RESULTS_FOLDER, onlyUnit(units).folder) : undefined;
    if (format === "json") process.stdout.write(`${printableJson({ ...report, replay }, 2)}\n`);
    else process.stdout.write(`${replay ? `${renderReplay(replay)}\n` : ""}${renderUnit(report, full)}`);
    if (format === "table" && !replay && report.files) {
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

function reportOn(unit: StoredUnit): UnitReport {
  using workspace = workspaceOf(unit);
  const attempt = attemptOf(unit);
  return {
    ...rowOf(unit),
    prompt: unit.entries.task.prompt,
    agent: attempt?.agent ?? null,
    traffic: attempt?.traffic ?? null,
    trajectory: trajectoryOf(unit) ?? null,
    checks: gradeOf(unit)?.verdict?.marks ?? [],
    files: workspace ? filesIn(workspace) : null,
  };
}

async function showFile(unit: StoredUnit, path: string, raw: boolean): Promise<void> {
  using workspace = workspaceOf(unit);
  if (!workspace) throw new InputError("--file: this unit has no saved workspace. Pick one that was scored.");
  const file = workspace.find(workspace.relative(path));
  if (file?.type !== "file") {
    const paths = filesIn(workspace).flatMap((other) => (other.target === undefined ? other.path : []));
    const remedy = paths.length > 0 ? didYouMean(path, paths) : "It left no files.";
    throw new InputError(`--file ${path}: is not a file in this unit's workspace. ${remedy}`);
  }
  if (raw) return await pipeline(workspace.chunks(file), process.stdout, { end: false });

  const text = file.size > MAX_TEXT_MB * 2 ** 20 ? undefined : decodeText(workspace.read(file));
  if (text === undefined || text.includes("\0")) {
    const reason = text === undefined ? `is over ${MAX_TEXT_MB} MB` : "is not text";
    throw new InputError(`--file ${path}: ${reason}. Add --raw, and send it to a file.`);
  }
  process.stdout.write(printableText(text));
}
