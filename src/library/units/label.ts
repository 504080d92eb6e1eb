import { join } from "node:path";
import { loadUnits } from "../../analysis/load/load-units.ts";
import { parseFilter } from "../../analysis/select.ts";
import type { Usage } from "../../gateway/record/trajectory.ts";
import { type Label, MEANINGS } from "../../grade/attribution/labels.ts";
import { publishResults } from "../../results/publish.ts";
import { RESULTS_FOLDER } from "../../results/run-folder.ts";
import { labelUnit, trajectoryOf } from "../../results/stored-unit.ts";
import { type LabelRequest, labelFailures } from "../../run/grading/label-failures.ts";
import { defaultConcurrency } from "../../run/prepare/limits.ts";
import { InputError } from "../../support/errors.ts";
import { didYouMean } from "../../support/suggest.ts";
import { onlyUnit, pickUnits } from "./pick-units.ts";

export interface PersonsLabel {
  note: string;
  step?: number;
  author?: string;
  where?: string[];
}

export async function labelByPerson(project: string, id: string, typed: string, given: PersonsLabel) {
  const { note, step = null, author = null } = given;
  const labels = Object.keys(MEANINGS) as Label[];
  const label = labels.find((name) => name === typed.trim().toLowerCase().replace(/[- ]/g, "_"));
  if (!label) throw new InputError(`"${typed}" is not a label. ${didYouMean(typed, labels)}`);
  if (note.trim() === "") throw new InputError("--note: is empty. Say what shows this cause.");

  const unit = onlyUnit(await pickUnits(project, id, given.where));
  if (!unit.attribution) {
    const state = unit.passed ? "passed" : "has no score";
    throw new InputError(
      `The unit ${id} of run ${unit.run} ${state}, and only a failure takes a label. Check the id and the run.`,
    );
  }
  const steps = trajectoryOf(unit)?.steps.length ?? Infinity;
  if (step && step > steps)
    throw new InputError(`--step ${step}: the unit has ${steps} step${steps === 1 ? "" : "s"}. Check the number.`);

  await labelUnit(unit, { label, step, detail: note.trim(), source: "person", author, usage: null });
  await publishResults(join(project, RESULTS_FOLDER));
  return { unit, label, earlier: unit.attribution.label };
}

interface JudgeRequest extends Omit<LabelRequest, "units" | "concurrency"> {
  where?: string[];
  concurrency?: number;
}

/** Asks a judge why these units failed, where no rule can tell, and gives what that spent. */
export async function labelByJudge({
  where,
  concurrency = defaultConcurrency(),
  ...request
}: JudgeRequest): Promise<Usage> {
  const resultsPath = join(request.project, RESULTS_FOLDER);
  const units = await loadUnits(resultsPath, where?.map(parseFilter));
  const usage = await labelFailures({ ...request, units, concurrency });
  await publishResults(resultsPath);
  return usage;
}
