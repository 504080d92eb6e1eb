import { RunFolder } from "../../results/run-folder.ts";
import { InputError } from "../../support/errors.ts";
import { type Filter, wantedValues } from "../select.ts";

/**
 * Has `read` open only the runs that the filters name, so that the others cost nothing. It is given every run if they name
 * none, and also if it refuses those few: another filter may name a model or a tag that only other runs have.
 */
export async function inNamedRuns<Result>(
  resultsPath: string,
  where: readonly Filter[] | undefined,
  read: (runs: string[] | undefined) => Promise<Result>,
): Promise<Result> {
  const filter = where?.find(({ dimension, exclude }) => dimension.toLowerCase() === "run" && !exclude);
  if (!filter) return read(undefined);
  try {
    const valuesByKey = RunFolder.names(resultsPath).map((run) => [run]);
    return await read([...wantedValues({ name: "run", isTag: false, valuesByKey }, filter)]);
  } catch (error) {
    if (error instanceof InputError) return read(undefined);
    throw error;
  }
}
