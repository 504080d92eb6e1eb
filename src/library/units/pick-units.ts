import { join } from "node:path";
import { quote } from "shlex";
import { loadUnits } from "../../analysis/load/load-units.ts";
import { parseFilter } from "../../analysis/select.ts";
import { isReplayName, replaysPathIn } from "../../results/replay-folder.ts";
import { RESULTS_FOLDER, RunFolder } from "../../results/run-folder.ts";
import type { StoredUnit } from "../../results/stored-unit.ts";
import { InputError } from "../../support/errors.ts";

const ANY_RUN = { dimension: "run", values: ["*"] };

/** At least one unit. An id that only older runs have comes from the newest of those. */
export async function pickUnits(project: string, id: string | undefined, where: string[] = []): Promise<StoredUnit[]> {
  const resultsPath = join(project, RESULTS_FOLDER);
  const filters = where.map(parseFilter);
  const prefix = id?.trim().toLowerCase();
  if (prefix && isReplayName(prefix)) return pickReplay(resultsPath, prefix);
  const current = await loadUnits(resultsPath, filters, prefix);
  if (current.length > 0) return current;
  if (!prefix) throw new InputError("No unit meets every filter. For either of two values, write --where KEY=A,B.");

  const older = await loadUnits(resultsPath, [...filters, ANY_RUN], prefix);
  if (older.length > 0) return [...new Map(older.map((unit) => [unit.unit, unit])).values()];
  const task = /^[\da-f]+$/.test(prefix) ? "NAME" : quote(id ?? "");
  throw new InputError(
    `No unit${where.length > 0 ? " that meets every filter" : ""} has an id that starts with "${id}". ` +
      `To list ids, use "matrix show" or "matrix show --where task=${task}".`,
  );
}

function pickReplay(resultsPath: string, name: string): Promise<StoredUnit[]> {
  const replaysPath = replaysPathIn(resultsPath);
  if (new RunFolder(replaysPath, name).readPlan())
    return loadUnits(replaysPath, [{ dimension: "run", values: [name] }]);
  throw new InputError(`No replay is named "${name}". Look for its name in ${replaysPath}/runs.`);
}

export function onlyUnit(units: StoredUnit[]): StoredUnit {
  const [unit, second] = units;
  if (unit && !second) return unit;
  throw new InputError(
    `${units.length} units match. Give one's id, as "matrix show" lists it, or narrow them with --where.`,
  );
}
