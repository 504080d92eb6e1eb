import { type ExportedFile, fileName } from "../../results/exporter.ts";
import { attemptOf, type StoredUnit } from "../../results/stored-unit.ts";
import { InputError } from "../../support/errors.ts";
import { modelPatchOf } from "./check.ts";
import { SWE_BENCH } from "./names.ts";

/** A predictions file for each pair and repeat. An instance with no diff, not even an empty one, has no line. */
export default async function* exportPredictions(
  units: StoredUnit[],
  note: (text: string) => void,
): AsyncIterable<ExportedFile> {
  const own = units.filter(({ entries }) => entries.task.format === SWE_BENCH);
  if (own.length === 0)
    throw new InputError("None of these units is of a SWE-bench instance. Select a run that has some.");

  for (const [name, group] of Map.groupBy(own, ({ model, harness, repeat }) => fileName(model, harness, `${repeat}`))) {
    const lines: string[] = [];
    for (const unit of group) {
      const { folder, task, model, harness, entries } = unit;
      const record = attemptOf(unit);
      const patch = record && !record.fault ? await modelPatchOf(folder.evidenceOf(record)) : undefined;
      if (patch === undefined) continue;
      const prediction = {
        instance_id: task,
        model_name_or_path: `${model}${entries.model.scripted ? "-scripted" : ""}__${harness}`,
        model_patch: patch,
      };
      lines.push(`${JSON.stringify(prediction)}\n`);
    }
    if (lines.length < group.length)
      note(`${name}: ${group.length - lines.length} instances have no finished attempt with a diff, and are left out.`);
    yield { path: `${name}.jsonl`, content: lines.join("") };
  }
}
