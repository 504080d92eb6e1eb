/** What Chat Completions and Responses have in common. */

import { booleanOf, isObject, type Json, numberOf, objectOf, stringOf } from "../../support/json.ts";
import type { Prompt, ReplyEvent, Tokens, Tool } from "./conversation.ts";
import { type Failure, tokenCount } from "./protocol.ts";

const FREEFORM_PARAMETERS = {
  type: "object",
  properties: { input: { type: "string", description: "The tool's whole input, as plain text." } },
  required: ["input"],
};

export function bearer(key: string | undefined): Record<string, string> {
  return key ? { authorization: `Bearer ${key}` } : {};
}

export function variables(origin: string, key: string): Record<string, string> {
  return { OPENAI_BASE_URL: `${origin}/v1`, OPENAI_API_KEY: key };
}

export function writeError({ kind, status, message }: Failure) {
  const type = status >= 500 ? "server_error" : "invalid_request_error";
  return { error: { message, type, param: null, code: kind === "overflow" ? "context_length_exceeded" : null } };
}

export function readFunctionTool(tool: Json): Tool {
  return {
    name: stringOf(tool.name),
    description: stringOf(tool.description),
    parameters: isObject(tool.parameters) ? tool.parameters : { type: "object", properties: {} },
    strict: booleanOf(tool.strict),
  };
}

export function readCustomTool(tool: Json): Tool {
  const format = objectOf(tool.format);
  const grammar = stringOf(format.definition ?? objectOf(format.grammar).definition);
  return {
    name: stringOf(tool.name),
    description: stringOf(tool.description) + (grammar && `\n\n\`input\` must follow this grammar:\n${grammar}`),
    parameters: FREEFORM_PARAMETERS,
    form: "freeform",
  };
}

export function readSharedSettings(body: Json) {
  return {
    toolChoice: readToolChoice(body.tool_choice),
    parallelCalls: booleanOf(body.parallel_tool_calls),
    temperature: numberOf(body.temperature),
    topP: numberOf(body.top_p),
    stream: body.stream === true,
  };
}

export const SHARED_FIELDS = ["model", "tools", "tool_choice", "parallel_tool_calls", "temperature", "top_p", "stream"];

function readToolChoice(choice: unknown): Prompt["toolChoice"] {
  if (choice === "auto" || choice === "none" || choice === "required") return choice;
  const named = objectOf(choice);
  const name = stringOf(objectOf(named.function ?? named.custom ?? named).name);
  return name ? { name } : undefined;
}

export function readOutputFormat(format: Json): Prompt["output"] {
  if (format.type === "json_object") return {};
  if (format.type !== "json_schema") return undefined;
  const { name, schema, strict } = objectOf(format.json_schema ?? format);
  return { name: stringOf(name) || undefined, schema: objectOf(schema), strict: booleanOf(strict) };
}

export function readUsage(usage: unknown): ReplyEvent[] {
  const counts = objectOf(usage);
  const input = objectOf(counts.prompt_tokens_details ?? counts.input_tokens_details);
  const output = objectOf(counts.completion_tokens_details ?? counts.output_tokens_details);
  const inputTokens = tokenCount(counts.prompt_tokens ?? counts.input_tokens);
  const visible = tokenCount(counts.completion_tokens ?? counts.output_tokens);
  // Some servers send zeros until, or instead of, the real counts.
  if (!inputTokens && !visible) return [];
  // Gemini and xAI bill reasoning, but count it only in the total.
  const beyondInput = inputTokens === null ? 0 : (tokenCount(counts.total_tokens) ?? 0) - inputTokens;
  const tokens: Tokens = {
    inputTokens,
    cacheReadTokens: tokenCount(input.cached_tokens ?? counts.cached_tokens ?? counts.prompt_cache_hit_tokens),
    cacheWriteTokens: tokenCount(input.cache_write_tokens),
    outputTokens: visible === null ? null : Math.max(visible, beyondInput),
    reasoningTokens: tokenCount(output.reasoning_tokens),
  };
  return [{ type: "usage", tokens: { ...tokens, ...reportedCost(counts) } }];
}

/** OpenRouter's. With the user's own key for the provider behind it, `cost` is only the router's fee. */
function reportedCost({ cost, is_byok, cost_details }: Json): Pick<Tokens, "reportedUsd"> {
  const upstream = is_byok === true ? numberOf(objectOf(cost_details).upstream_inference_cost) : 0;
  const reportedUsd = (numberOf(cost) ?? Number.NaN) + (upstream ?? Number.NaN);
  return reportedUsd >= 0 ? { reportedUsd } : {};
}

/** The two protocols differ only in what they call input and output. */
export function writeUsage(tokens: Tokens | undefined, input: string, output: string): Json | undefined {
  if (!tokens) return undefined;
  return {
    [`${input}_tokens`]: tokens.inputTokens ?? 0,
    [`${output}_tokens`]: tokens.outputTokens ?? 0,
    total_tokens: (tokens.inputTokens ?? 0) + (tokens.outputTokens ?? 0),
    [`${input}_tokens_details`]: {
      cached_tokens: tokens.cacheReadTokens ?? 0,
      cache_write_tokens: tokens.cacheWriteTokens ?? 0,
    },
    [`${output}_tokens_details`]: { reasoning_tokens: tokens.reasoningTokens ?? 0 },
  };
}

export function unixTime(): number {
  return Math.floor(Date.now() / 1000);
}
