import type { Model } from "../../models/model.ts";

/** No entry of models.yaml can have this name. */
export const SELF_REPORTED = "(self-reported)";

/** Takes the model's place in the units of an outside service, whose own model nobody here knows. It is never called. */
export const SELF_REPORTED_MODEL: Model = {
  name: SELF_REPORTED,
  api: "openai-chat",
  base_url: "http://unknown.invalid",
  model: "unknown",
  params: {},
  images: false,
  default: false,
  tags: {},
};
