import { apiKeyOf } from "../../catalog/models/credentials.ts";
import { type Listing, soundFacts } from "../../catalog/models/facts.ts";
import type { RemoteModel } from "../../catalog/models/model.ts";
import { type Json, objectOf, objectsOf, parseJson, stringOf } from "../../support/json.ts";
import { bearer } from "../protocols/openai.ts";
import { below } from "../protocols/protocol.ts";
import { withEntry } from "./entrance.ts";
import { readAll } from "./provider.ts";
import { decode, dispatcherFor } from "./transport.ts";

const ANSWER_MS = 5000;
const LOAD_MS = 120_000;

/** Gives an empty object for whatever goes wrong, as a server need not tell anything. */
type Ask = (url: URL, body?: Json, timeoutMs?: number) => Promise<Json>;

interface Inquiry {
  model: string;
  /** Asks at a path that stands beside `/v1`. */
  ask(path: string, body?: Json, timeoutMs?: number): Promise<Json>;
  mayLoad: boolean;
}

/** Servers that say more outside their list of models, each with the `owned_by` that gives it away there. */
const DETAILS = [
  { provider: "llama-cpp", owner: "llamacpp", read: askLlamaCpp },
  { provider: "ollama", owner: "library", read: askOllama },
  { provider: "lm-studio", owner: "organization_owner", read: askLmStudio },
];

/** What a server says of a model as it runs it now. It makes no model call. */
export async function askServer(model: RemoteModel, { mayLoad }: { mayLoad: boolean }): Promise<Listing> {
  const dispatcher = await dispatcherFor(new URL(model.base_url));
  const headers = { "content-type": "application/json", "user-agent": "matrix", ...bearer(apiKeyOf(model)) };
  const ask: Ask = (url, body, timeoutMs = ANSWER_MS) => {
    const wire = withEntry({ url, headers, body: {} }, model);
    return dispatcher
      .request({
        origin: url.origin,
        path: url.pathname + wire.url.search,
        method: body ? "POST" : "GET",
        headers: wire.headers,
        body: body && JSON.stringify(body),
        signal: AbortSignal.timeout(timeoutMs),
      })
      .then(async (response) => objectOf(parseJson(await readAll(decode(response.body)))))
      .catch(() => ({}));
  };
  try {
    return await listingOf(model, ask, mayLoad);
  } finally {
    await dispatcher.destroy();
  }
}

async function listingOf({ base_url, model, provider }: RemoteModel, ask: Ask, mayLoad: boolean): Promise<Listing> {
  const all = objectsOf((await ask(below(base_url, "/models"))).data);
  const listed = all.find(({ id }) => id === model);
  const details = DETAILS.find((kind) => kind.provider === provider || all.some((one) => one.owned_by === kind.owner));
  const beside: Inquiry["ask"] = (path, ...rest) => ask(below(base_url, path, /(\/v1)?\/*$/), ...rest);
  const more = await details?.read({ model, mayLoad, ask: beside });
  const told = { ...soundFacts(readListed(listed ?? {})), ...soundFacts(more) };
  const isKnown = listed !== undefined || Object.keys(told).length > 0;
  return { names: all.map(({ id }) => stringOf(id)), facts: isKnown ? { source: "the server", ...told } : undefined };
}

/** In the fields of vLLM and SGLang, OpenRouter, and llama.cpp. */
function readListed({ max_model_len, context_length, meta, top_provider, architecture, pricing }: Json): Json {
  return {
    context_window: max_model_len ?? context_length ?? objectOf(meta).n_ctx,
    max_output_tokens: objectOf(top_provider).max_completion_tokens,
    images: holds(objectOf(architecture).input_modalities, "image"),
    price: openRouterPrice(objectOf(pricing)),
  };
}

function holds(list: unknown, item: string): boolean | undefined {
  return Array.isArray(list) ? list.includes(item) : undefined;
}

function openRouterPrice(pricing: Json): Json {
  const perMillion = (perToken: unknown) =>
    typeof perToken === "string" ? Number((Number.parseFloat(perToken) * 1e6).toPrecision(12)) : undefined;
  const ratesOf = (rates: Json) => ({
    input: perMillion(rates.prompt),
    output: perMillion(rates.completion),
    cache_read: perMillion(rates.input_cache_read),
    cache_write: perMillion(rates.input_cache_write),
    cache_write_1h: perMillion(rates.input_cache_write_1h),
  });
  const tiers = objectsOf(pricing.overrides)
    .filter(({ min_prompt_tokens }) => min_prompt_tokens)
    .map((tier) => ({ above: tier.min_prompt_tokens, ...ratesOf({ ...pricing, ...tier }) }));
  return { ...ratesOf(pricing), ...(tiers.length > 0 && { tiers }) };
}

/** It answers to any name. Its `n_ctx` is that of one slot, which is all that a call gets. */
async function askLlamaCpp({ ask }: Inquiry): Promise<Json> {
  const { default_generation_settings, modalities } = await ask("/props");
  return { context_window: objectOf(default_generation_settings).n_ctx, images: objectOf(modalities).vision };
}

/** It settles the window when it loads a model, often far below what the model was trained for. */
async function askOllama({ model, ask, mayLoad }: Inquiry): Promise<Json> {
  const tagged = (name: string) => (name.includes(":") ? name : `${name}:latest`).toLowerCase();
  const loaded = async () =>
    objectsOf((await ask("/api/ps")).models).find(({ name }) => tagged(stringOf(name)) === tagged(model));
  const { capabilities } = await ask("/api/show", { model });
  let running = await loaded();
  if (!running && mayLoad && holds(capabilities, "completion")) {
    // With no prompt, it only loads.
    await ask("/api/generate", { model }, LOAD_MS);
    running = await loaded();
  }
  return { context_window: running?.context_length, images: holds(capabilities, "vision") };
}

async function askLmStudio({ model, ask }: Inquiry): Promise<Json> {
  for (const { key, loaded_instances, capabilities } of objectsOf((await ask("/api/v1/models")).models)) {
    const instance = objectsOf(loaded_instances).find(({ id }) => id === model);
    if (instance || key === model) {
      return { context_window: objectOf(instance?.config).context_length, images: objectOf(capabilities).vision };
    }
  }
  return {};
}
