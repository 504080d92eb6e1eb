import { type Label, MEANINGS } from "../../grade/attribution/labels.ts";
import { publishResults } from "../../results/publish.ts";
import { RESULTS_FOLDER } from "../../results/run-folder.ts";
import { labelUnit, trajectoryOf } from "../../results/stored-unit.ts";
import { InputError } from "../../support/errors.ts";
import { didYouMean } from "../../support/suggest.ts";
import { EXIT } from "../exit-codes.ts";
import { countOf } from "../output/quantities.ts";
import { printableLine } from "../output/text.ts";
import { unitTitle } from "../output/unit.ts";
import { onlyUnit, pickUnits } from "../pick-units.ts";

interface Options {
  note: string;
  step?: number;
  author?: string;
  where?: string[];
}

export default async function labelCommand(id: string, typed: string, options: Options): Promise<number> {
  const { note, step = null, author = null } = options;
  const labels = Object.keys(MEANINGS) as Label[];
  const label = labels.find((name) => name === typed.trim().toLowerCase().replace(/[- ]/g, "_"));
  if (!label) throw new InputError(`"${typed}" is not a label. ${didYouMean(typed, labels)}`);
  if (note.trim() === "") throw new InputError("--note: is empty. Say what shows this cause.");

  const unit = onlyUnit(await pickUnits(id, options.where));
  if (!unit.attribution) {
    const state = unit.passed ? "passed" : "has no score";
    throw new InputError(`${unitTitle(unit)} ${state}, and only a failure takes a label. Check the id and the run.`);
  }
  const steps = trajectoryOf(unit)?.steps.length ?? Infinity;
  if (step && step > steps)
    throw new InputError(`--step ${step}: the unit has ${countOf(steps, "step")}. Check the number.`);

  await labelUnit(unit, { label, step, detail: note.trim(), source: "person", author, usage: null });
  await publishResults(RESULTS_FOLDER);
  console.error(printableLine(`${unitTitle(unit)}: ${label}, instead of ${unit.attribution.label}.`));
  return EXIT.ok;
}
