import * as z from "zod";
import { APIS } from "../../gateway/protocols/protocols.ts";
import { InputError } from "../../support/errors.ts";
import { type Json, objectOf } from "../../support/json.ts";
import { didYouMean, likelyMeant } from "../../support/suggest.ts";
import { nameField, tagsField } from "../yaml/fields.ts";
import { explainIssues } from "../yaml/schema-issues.ts";
import { YamlFile } from "../yaml/yaml-file.ts";
import { accessFields } from "./access-fields.ts";
import { shownAddress } from "./credentials.ts";
import type { Facts } from "./facts.ts";
import { withoutKeys } from "./key-shapes.ts";
import { addressOf, isProviderName, KNOWN_PROVIDERS, keyVariableOf, type ProviderName } from "./known-providers.ts";
import { priceField } from "./price.ts";

const EXAMPLE_WORD = "anthropic/claude-opus-5-5";

const HARNESS_FIELDS = ["model", "messages", "input", "contents", "stream"];

const commonFields = {
  default: z.boolean().default(true),
  tags: tagsField,
  price: priceField.optional(),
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

/** Its `model`, or else its name, is a word such as `anthropic/claude-opus-5-5`, whose provider gives the rest. */
const shortModel = remoteModel.partial({ base_url: true, model: true }).extend({ api: z.undefined().optional() });

export const modelsFile = z.strictObject({
  models: z
    .record(
      nameField,
      z.discriminatedUnion("api", [remoteModel, scriptedModel, shortModel], `set it to ${APIS.join(", ")} or scripted`),
    )
    .default({}),
  judge: z.union([z.string(), z.array(z.string())], "expected a model's name, or a list of names").default([]),
});

type Named = {
  name: string;
  /** What it took from the catalogue or its server, once it is to be called. `price` and `images` then follow these. */
  facts?: Facts;
};

export type RemoteModel = z.output<typeof remoteModel> & Named & { provider?: ProviderName };
export type ScriptedModel = z.output<typeof scriptedModel> & Named;
export type Model = RemoteModel | ScriptedModel;

export interface ModelCatalog {
  file: YamlFile;
  models: Model[];
  judges: RemoteModel[];
  /** Every entry, whichever were picked to run, and every word in use. */
  entries: Model[];
}

export function readModels(path: string): ModelCatalog {
  const file = YamlFile.read(path, withoutKeys);
  const parsed = file.parse(modelsFile);
  const models = Object.entries(parsed.models).map(([name, entry]): Model => {
    if (entry.api) return { name, ...entry };
    const word = entry.model ?? name;
    const model = modelOfWord(word, name, writtenFor({ file }, name));
    if (model) return model;
    const advice = adviceOnProvider(word) ?? `Name the model with its provider, such as ${EXAMPLE_WORD}.`;
    const problem = `has no \`api\`, and "${word}" names no known provider. ${advice}`;
    throw file.errorAt(["models", name], `${problem} Or add \`api\`, as one of: ${APIS.join(", ")}, scripted.`);
  });
  const judges = [parsed.judge].flat().map((name) => {
    const judge = modelNamed(name, models);
    if (!judge) throw file.errorAt(["judge"], `no model is named "${name}". ${adviceOnModel(name, models)}`);
    if (judge.api === "scripted") throw file.errorAt(["judge"], "a scripted model cannot judge. Name a real model.");
    return judge;
  });
  return { file, models, judges, entries: withEntries(models, judges) };
}

/** An entry as the file has it, with no defaults. A word has none. */
export function writtenFor({ file }: Pick<ModelCatalog, "file">, name: string): Json | undefined {
  const models = objectOf(objectOf(file.data).models);
  return Object.hasOwn(models, name) ? objectOf(models[name]) : undefined;
}

/** An entry, or else a word. */
export function modelNamed(name: string, entries: readonly Model[]): Model | undefined {
  return entries.find((model) => model.name === name) ?? modelOfName(name);
}

/** If the name is a word. */
export function modelOfName(name: string): RemoteModel | undefined {
  return nameField.safeParse(name).success ? modelOfWord(name, name, { default: false }) : undefined;
}

/** Each name once, as it first came. */
export function withEntries<Each extends Model>(entries: readonly Each[], more: readonly Each[]): Each[] {
  return [...entries, ...more].filter(({ name }, at, all) => all.findIndex((first) => first.name === name) === at);
}

function modelOfWord(word: string, name: string, written: Json = {}): RemoteModel | undefined {
  const [, provider = "", model] = /^([^/]+)\/(.+)$/.exec(word) ?? [];
  if (!isProviderName(provider)) return undefined;
  const known = KNOWN_PROVIDERS[provider];
  const { url, variable } = addressOf(known);
  const usual = { api: known.api ?? "openai-chat", base_url: url, api_key_env: keyVariableOf(known) };
  const { data, error } = remoteModel.safeParse({ ...usual, ...written, model });
  if (data) return { name, provider, ...data };
  // All that was written has been checked already.
  throw new InputError(`${variable}, the address of ${name}: ${explainIssues(error.issues, remoteModel)[0]?.message}`);
}

/** The remedy for a name that is neither an entry nor a word. */
export function adviceOnModel(name: string, entries: readonly Model[]): string {
  const names = entries.map((entry) => entry.name);
  if (likelyMeant(name, names)) return didYouMean(name, names);
  const ofEntries = names.length > 0 ? `${didYouMean(name, names)} Or name` : "Name";
  return adviceOnProvider(name) ?? `${ofEntries} one model with its provider, such as ${EXAMPLE_WORD}.`;
}

function adviceOnProvider(word: string): string | undefined {
  const [, typed = "", rest] = /^([^/]+)(\/.+)$/.exec(word) ?? [];
  if (!rest || isProviderName(typed)) return undefined;
  const providers = Object.keys(KNOWN_PROVIDERS);
  const meant = likelyMeant(typed, providers);
  return meant ? `Did you mean "${meant}${rest}"?` : `The providers are: ${providers.join(", ")}.`;
}

/** Models for which this is equal share a provider's limits. It may hold a key, so it is never shown. */
export function providerIdOf(model: Model): string {
  return model.api === "scripted" ? `scripted:${model.name}` : model.base_url.replace(/\/+$/, "");
}

/** As messages name it. */
export function providerOf(model: Model): string {
  return model.api === "scripted" ? providerIdOf(model) : shownAddress(providerIdOf(model));
}
