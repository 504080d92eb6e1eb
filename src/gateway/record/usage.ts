import type { Model } from "../../catalog/models/model.ts";
import { ratesAt } from "../../catalog/models/price.ts";
import type { Part, Prompt, Tokens } from "../protocols/conversation.ts";
import type { Traffic, Usage } from "./trajectory.ts";

const CHARACTERS_PER_TOKEN = 4;
const CHARACTERS_PER_IMAGE = 4000;

export const UNKNOWN_TOKENS: Tokens = {
  inputTokens: null,
  cacheReadTokens: null,
  cacheWriteTokens: null,
  outputTokens: null,
  reasoningTokens: null,
};

export function priced({ hourCacheWriteTokens = 0, reportedUsd, ...tokens }: Tokens, { price }: Model): Usage {
  if (reportedUsd !== undefined) return { ...tokens, costUsd: reportedUsd };
  if (!price || tokens.inputTokens === null || tokens.outputTokens === null) return { ...tokens, costUsd: null };
  const rates = ratesAt(price, tokens.inputTokens);
  const read = tokens.cacheReadTokens ?? 0;
  const written = tokens.cacheWriteTokens ?? 0;
  const forAnHour = Math.min(hourCacheWriteTokens, written);
  const millionths =
    Math.max(0, tokens.inputTokens - read - written) * rates.input +
    read * rates.cache_read +
    (written - forAnHour) * rates.cache_write +
    forAnHour * rates.cache_write_1h +
    tokens.outputTokens * rates.output;
  return { ...tokens, costUsd: millionths / 1e6 };
}

/** One unknown call makes a total unknown. Details are summed where given, as many providers leave out a zero. */
export function totalUsage(usages: readonly Usage[]): Usage {
  const sum = (key: keyof Usage) => usages.reduce((total, usage) => total + (usage[key] ?? 0), 0);
  const total = (key: keyof Usage) => (usages.some((usage) => usage[key] === null) ? null : sum(key));
  const detail = (key: keyof Usage) => (usages.some((usage) => usage[key] !== null) ? sum(key) : total(key));
  return {
    inputTokens: total("inputTokens"),
    cacheReadTokens: detail("cacheReadTokens"),
    cacheWriteTokens: detail("cacheWriteTokens"),
    outputTokens: total("outputTokens"),
    reasoningTokens: detail("reasoningTokens"),
    costUsd: total("costUsd"),
  };
}

/** What one call cost. */
export interface Spent {
  usage: Usage;
  /** What counted against the run's budget, with estimates where the provider did not count. */
  chargedUsd: number;
  /** The entry that answered, if it was not the unit's model. */
  auxiliary?: string;
  /** Whether an earlier attempt paid for it. */
  replayed?: true;
  /** Whether the gateway made the call, to explain a refusal or a delay. */
  probe?: true;
}

type Total = Pick<Traffic, "requests" | "usage" | "auxiliary" | "chargedUsd" | "replayed">;

export function totalSpent(calls: readonly Spent[]): Total {
  const usageOf = (calls: readonly Spent[]) => totalUsage(calls.map(({ usage }) => usage));
  const byModel = Map.groupBy(calls, ({ auxiliary }) => auxiliary);
  const own = byModel.get(undefined) ?? [];
  const others = [...byModel].flatMap(([model, calls]) => (model === undefined ? [] : [[model, usageOf(calls)]]));
  const { costUsd } = usageOf(calls);
  const chargedUsd = calls.reduce((sum, call) => sum + call.chargedUsd, 0);
  const replayed = calls.filter((call) => call.replayed);
  const replayedUsd = replayed.reduce((sum, { usage }) => sum + (usage.costUsd ?? 0), 0);
  return {
    requests: own.filter(({ probe }) => !probe).length,
    usage: { ...usageOf(own), costUsd },
    ...(others.length > 0 && { auxiliary: Object.fromEntries(others) }),
    ...((chargedUsd > (costUsd ?? 0) || replayed.length > 0) && { chargedUsd }),
    ...(replayed.length > 0 && { replayed: { calls: replayed.length, costUsd: replayedUsd } }),
  };
}

/** What an attempt counts for against `--max-cost`. */
export function chargedUsdOf({ chargedUsd, usage }: Traffic): number {
  return chargedUsd ?? usage.costUsd ?? 0;
}

/** For limits that apply before a provider has counted, and for the scripted model. */
export function estimateInput({ messages, tools }: Prompt): number {
  const parts = messages.flatMap((message) => message.parts);
  return estimateTokens(parts) + (tools.length && Math.ceil(JSON.stringify(tools).length / CHARACTERS_PER_TOKEN));
}

export function estimateTokens(parts: readonly Part[]): number {
  return Math.ceil(lengthOf(parts) / CHARACTERS_PER_TOKEN);
}

function lengthOf(parts: readonly Part[]): number {
  let length = 0;
  for (const part of parts) {
    if (part.type === "image") length += CHARACTERS_PER_IMAGE;
    else if (part.type === "result") length += lengthOf(part.content);
    else length += part.type === "call" ? part.name.length + part.arguments.length : part.text.length;
  }
  return length;
}
