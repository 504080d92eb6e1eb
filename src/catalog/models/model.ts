import * as z from "zod";
import { APIS } from "../../gateway/protocols/protocols.ts";
import { didYouMean } from "../../support/suggest.ts";
import { nameField, tagsField } from "../yaml/fields.ts";
import { YamlFile } from "../yaml/yaml-file.ts";
import { accessFields } from "./access-fields.ts";
import { shownAddress } from "./credentials.ts";
import { withoutKeys } from "./key-shapes.ts";

const dollarsPerMillionTokens = z.number().nonnegative();

const HARNESS_FIELDS = ["model", "messages", "input", "contents", "stream"];

const commonFields = {
  default: z.boolean().default(true),
  tags: tagsField,
  price: z
    .strictObject({
      input: dollarsPerMillionTokens,
      output: dollarsPerMillionTokens,
      cache_read: dollarsPerMillionTokens.optional(),
      cache_write: dollarsPerMillionTokens.optional(),
    })
    .optional(),
  context_window: z.int().positive().optional(),
  max_output_tokens: z.int().positive().optional(),
  images: z.boolean().default(true),
  /** Calls in flight at once. Models with the same `base_url` share the lowest of each of these three limits. */
  concurrency: z.int().positive().optional(),
  requests_per_minute: z.number().positive().optional(),
  tokens_per_minute: z.number().positive().optional(),
};

const remoteModel = z.strictObject({
  api: z.enum(APIS),
  ...accessFields,
  model: z.string().min(1),
  reasoning_effort: z.string().optional(),
  /** Request fields that override the harness's own. Null removes a field. */
  params: z
    .record(z.string(), z.json())
    .default({})
    .refine(
      (params) => HARNESS_FIELDS.every((field) => !(field in params)),
      `${HARNESS_FIELDS.join(", ")} cannot be set here. Remove them`,
    ),
  retries: z.int().min(0).max(100).optional(),
  /** Seconds of silence after which a call is tried again. */
  timeout: z.number().positive().max(86_400).optional(),
  ...commonFields,
});

const scriptedModel = z.strictObject({
  api: z.literal("scripted"),
  mistake_rate: z.number().min(0).max(1).default(0),
  latency_ms: z.number().nonnegative().default(0),
  seed: z.int().default(0),
  ...commonFields,
});

export const modelsFile = z.strictObject({
  models: z.record(
    nameField,
    z.discriminatedUnion("api", [remoteModel, scriptedModel], `set it to ${APIS.join(", ")} or scripted`),
  ),
  judge: z.union([z.string(), z.array(z.string())], "expected a model's name, or a list of names").default([]),
});

export type RemoteModel = z.output<typeof remoteModel> & { name: string };
export type ScriptedModel = z.output<typeof scriptedModel> & { name: string };
export type Model = RemoteModel | ScriptedModel;

export interface ModelCatalog {
  file: YamlFile;
  models: Model[];
  judges: RemoteModel[];
  /** Every entry, whichever were picked to run. */
  entries: Model[];
}

export function readModels(path: string): ModelCatalog {
  const file = YamlFile.read(path, withoutKeys);
  const parsed = file.parse(modelsFile);
  const models = Object.entries(parsed.models).map(([name, model]): Model => ({ name, ...model }));
  const judges = [parsed.judge].flat().map((name) => {
    const judge = models.find((model) => model.name === name);
    if (!judge)
      throw file.errorAt(["judge"], `no model is named "${name}". ${didYouMean(name, Object.keys(parsed.models))}`);
    if (judge.api === "scripted") throw file.errorAt(["judge"], "a scripted model cannot judge. Name a real model.");
    return judge;
  });
  return { file, models, judges, entries: models };
}

/** Models for which this is equal share a provider's limits. It may hold a key, so it is never shown. */
export function providerIdOf(model: Model): string {
  return model.api === "scripted" ? `scripted:${model.name}` : model.base_url.replace(/\/+$/, "");
}

/** As messages name it. */
export function providerOf(model: Model): string {
  return model.api === "scripted" ? providerIdOf(model) : shownAddress(providerIdOf(model));
}
