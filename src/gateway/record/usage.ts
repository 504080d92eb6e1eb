import type { Model } from "../../catalog/model.ts";
import type { Part, Prompt, Tokens } from "../protocols/conversation.ts";
import type { Usage } from "./trajectory.ts";

const CHARACTERS_PER_TOKEN = 4;
const CHARACTERS_PER_IMAGE = 4000;

export const UNKNOWN_TOKENS: Tokens = {
  inputTokens: null,
  cacheReadTokens: null,
  cacheWriteTokens: null,
  outputTokens: null,
  reasoningTokens: null,
};

export function priced(tokens: Tokens, { price }: Model): Usage {
  if (!price || tokens.inputTokens === null || tokens.outputTokens === null) return { ...tokens, costUsd: null };
  const read = tokens.cacheReadTokens ?? 0;
  const written = tokens.cacheWriteTokens ?? 0;
  const millionths =
    Math.max(0, tokens.inputTokens - read - written) * price.input +
    read * (price.cache_read ?? price.input) +
    written * (price.cache_write ?? price.input) +
    tokens.outputTokens * price.output;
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
