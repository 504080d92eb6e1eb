import { adviceOnModel, type Model, modelNamed } from "../models/model.ts";
import { YamlFile } from "../yaml/yaml-file.ts";
import type { Harness } from "./harness.ts";

/** The models that a harness calls beside the unit's own model. */
export function auxiliaryModelsOf(harness: Harness, entries: readonly Model[]): Model[] {
  return Object.entries(harness.auxiliaryModels ?? {}).map(([asked, name]) => {
    const model = modelNamed(name, entries);
    if (model) return model;
    const problem = `models.yaml has no model named "${name}". ${adviceOnModel(name, entries)}`;
    throw YamlFile.read(harness.source).errorAt(["auxiliary_models", asked], problem);
  });
}
