/** The prices and limits of hosted models. They are data in a pinned package, of which only a provider's part is loaded. */

import { type Listing, soundFacts } from "./facts.ts";
import { isProviderName, KNOWN_PROVIDERS, type ProviderName } from "./known-providers.ts";

interface ListedRates {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}

interface Listed {
  id: string;
  cost: ListedRates & { tiers?: (ListedRates & { inputTokensAbove: number })[] };
  contextWindow: number;
  maxTokens: number;
  input: string[];
}

type Part = Record<string, Listed>;

const PARTS = {
  openai: async () => asOpenAiServes((await import("@earendil-works/pi-ai/providers/openai.models")).OPENAI_MODELS),
  anthropic: async () => (await import("@earendil-works/pi-ai/providers/anthropic.models")).ANTHROPIC_MODELS,
  gemini: async () => (await import("@earendil-works/pi-ai/providers/google.models")).GOOGLE_MODELS,
  deepseek: async () => (await import("@earendil-works/pi-ai/providers/deepseek.models")).DEEPSEEK_MODELS,
  dashscope: async () =>
    alibabasOwn((await import("@earendil-works/pi-ai/providers/vercel-ai-gateway.models")).VERCEL_AI_GATEWAY_MODELS),
  mistral: async () => (await import("@earendil-works/pi-ai/providers/mistral.models")).MISTRAL_MODELS,
  openrouter: async () => (await import("@earendil-works/pi-ai/providers/openrouter.models")).OPENROUTER_MODELS,
  xai: async () => (await import("@earendil-works/pi-ai/providers/xai.models")).XAI_MODELS,
  moonshot: async () => (await import("@earendil-works/pi-ai/providers/moonshotai.models")).MOONSHOTAI_MODELS,
  groq: async () => (await import("@earendil-works/pi-ai/providers/groq.models")).GROQ_MODELS,
  cerebras: async () => (await import("@earendil-works/pi-ai/providers/cerebras.models")).CEREBRAS_MODELS,
  together: async () => (await import("@earendil-works/pi-ai/providers/together.models")).TOGETHER_MODELS,
  fireworks: async () => (await import("@earendil-works/pi-ai/providers/fireworks.models")).FIREWORKS_MODELS,
  azure: async () => asOpenAiServes((await import("@earendil-works/pi-ai/providers/azure.models")).AZURE_MODELS),
  bedrock: async () => (await import("@earendil-works/pi-ai/providers/amazon-bedrock.models")).AMAZON_BEDROCK_MODELS,
  vertex: async () => (await import("@earendil-works/pi-ai/providers/google-vertex.models")).GOOGLE_VERTEX_MODELS,
} satisfies Record<string, () => Promise<Part>>;

export type Seller = keyof typeof PARTS;

/** Sellers whose address differs by customer or region. The others are known by their usual host. */
const HOSTS: Partial<Record<Seller, RegExp>> = {
  azure: /\.(openai|cognitiveservices|services\.ai)\.azure\.com$/,
  bedrock: /^bedrock-runtime\.[\w-]+\.amazonaws\.com$/,
  vertex: /^([\w-]+-)?aiplatform\.googleapis\.com$/,
  together: /^api\.together\.(ai|xyz)$/,
};

/** Whose prices apply: those of the provider that was named, or else of the one at this address. Never a model's name decides. */
export function sellerOf({ provider, base_url }: { provider?: ProviderName; base_url: string }): Seller | undefined {
  const host = URL.parse(base_url)?.hostname ?? "";
  const isAt = (seller: Seller) =>
    HOSTS[seller]?.test(host) ?? (isProviderName(seller) && new URL(KNOWN_PROVIDERS[seller].url).hostname === host);
  return (Object.keys(PARTS) as Seller[]).find((seller) => (provider ? seller === provider : isAt(seller)));
}

/** By the exact name, because a later version or another snapshot of a model may have another price. */
export async function lookUp(seller: Seller, model: string): Promise<Listing> {
  const all: Listed[] = Object.values(await PARTS[seller]());
  const names = all.map(({ id }) => id);
  const listed = all.find(({ id }) => id === model);
  if (!listed) return { names };
  const { getBuiltinModelDataGeneratedAt } = await import("@earendil-works/pi-ai/providers/model-data-generated-at");
  const { cost } = listed;
  const tiers = cost.tiers?.map((tier) => ({ above: tier.inputTokensAbove, ...ratesOf(tier) }));
  const facts = soundFacts({
    source: `the catalogue of ${new Date(getBuiltinModelDataGeneratedAt() ?? 0).toISOString().slice(0, 10)}`,
    price: cost.input > 0 ? { ...ratesOf(cost), ...(tiers && { tiers }) } : undefined,
    context_window: listed.contextWindow,
    max_output_tokens: listed.maxTokens,
    images: listed.input.includes("image"),
  });
  return { names, facts };
}

/** The catalogue has a zero for each price that it does not know. */
function ratesOf({ input, output, cacheRead, cacheWrite }: ListedRates) {
  return {
    input,
    output,
    ...(cacheRead > 0 && { cache_read: cacheRead }),
    ...(cacheWrite > 0 && { cache_write: cacheWrite }),
  };
}

/** OpenAI states these windows with the longest reply in them, and refuses a prompt that reaches into its share. */
const WINDOWS_WITH_REPLY = [400_000, 1_050_000];

function asOpenAiServes(part: Part): Part {
  const served = Object.values(part).map((model) =>
    WINDOWS_WITH_REPLY.includes(model.contextWindow)
      ? { ...model, contextWindow: model.contextWindow - model.maxTokens }
      : model,
  );
  return Object.fromEntries(served.map((model) => [model.id, model]));
}

/** DashScope has no part of its own. Vercel passes on its international prices for the models that nobody else serves. */
function alibabasOwn(part: Part): Part {
  const own = Object.values(part).flatMap((model) => {
    const id = /^alibaba\/(.+-(max|plus|flash)\b.*)/.exec(model.id)?.[1];
    return id ? [[id, { ...model, id }] as const] : [];
  });
  return Object.fromEntries(own);
}
