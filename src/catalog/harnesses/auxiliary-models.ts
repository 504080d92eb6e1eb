import { didYouMean } from "../../support/suggest.ts";
import type { Model } from "../models/model.ts";
import { YamlFile } from "../yaml/yaml-file.ts";
import type { Harness } from "./harness.ts";

/** The entries of models.yaml that a harness calls beside the unit's own model. */
export function auxiliaryModelsOf(harness: Harness, entries: readonly Model[]): Model[] {
  return Object.entries(harness.auxiliaryModels ?? {}).map(([asked, name]) => {
    const model = entries.find((entry) => entry.name === name);
    if (model) return model;
    const names = entries.map((entry) => entry.name);
    const problem = `models.yaml has no model named "${name}". ${didYouMean(name, names)}`;
    throw YamlFile.read(harness.source).errorAt(["auxiliary_models", asked], problem);
  });
}
