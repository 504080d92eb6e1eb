/** DeepSeek, with V4 Pro, which thinks unless it is told not to and sees no images. */
import { type Json, numberOf, objectOf, objectsOf, stringOf } from "../../../src/support/json.ts";
import {
  type Dialect,
  firstError,
  type HttpError,
  type Rule,
  strayResult,
  unansweredCalls,
  words,
} from "../dialect.ts";
import { pieces, randomText } from "../wire.ts";
import { callDeltas, chatDialect, detailedTotals, forcesTool, indexedCalls, messagesOf, writeChat } from "./chat.ts";

const MAX_OUTPUT_TOKENS = 393_216;
const UNREADABLE = "Failed to deserialize the JSON body into the target type";

function deepSeekError(message: string, status = 400, type = "invalid_request_error"): HttpError {
  return { status, body: { error: { message, type, param: null, code: "invalid_request_error" } } };
}

const thinks = (body: Json) => objectOf(body.thinking).type !== "disabled";

const RULES: Rule[] = [
  {
    name: "role",
    source: "decolua/9router#773",
    check: ({ body }) =>
      firstError(messagesOf(body), ({ role }, index) => {
        const message = `${UNREADABLE}: messages[${index}].role: unknown variant \`${role}\`, expected one of \`system\`, \`user\`, \`assistant\`, \`tool\`, \`latest_reminder\``;
        return !words("system user assistant tool latest_reminder").includes(stringOf(role)) && deepSeekError(message);
      }),
  },
  {
    name: "part-type",
    source: "esengine/DeepSeek-Reasonix#7859",
    check: ({ body }) =>
      firstError(messagesOf(body), ({ content }, index) =>
        firstError(
          objectsOf(content),
          ({ type }) =>
            type !== "text" &&
            deepSeekError(`${UNREADABLE}: messages[${index}]: unknown variant \`${type}\`, expected \`text\``),
        ),
      ),
  },
  {
    name: "output-limit",
    source: "musistudio/claude-code-router#1249; litellm's table of models",
    check: ({ body }) =>
      (numberOf(body.max_tokens) ?? 1) > MAX_OUTPUT_TOKENS &&
      deepSeekError(`Invalid max_tokens value, the valid range of max_tokens is [1, ${MAX_OUTPUT_TOKENS}]`),
  },
  {
    name: "output-schema",
    source: "pydantic_ai/providers/deepseek.py",
    check: ({ body }) =>
      objectOf(body.response_format).type === "json_schema" &&
      deepSeekError("This response_format type is unavailable now"),
  },
  {
    name: "forced-choice",
    source: "BerriAI/litellm#37470; freelensapp/freelens-ai-extension#120",
    check: ({ body }) =>
      thinks(body) && forcesTool(body) && deepSeekError("Thinking mode does not support this tool_choice"),
  },
  {
    name: "stray-result",
    source: "qwersyk/Newelle#425",
    check: ({ turns }) =>
      strayResult(turns) &&
      deepSeekError("Messages with role 'tool' must be a response to a preceding message with 'tool_calls'"),
  },
  {
    name: "unanswered-call",
    source: "TurixAI/TuriX-CUA#15; gptme/gptme#3421",
    check: ({ turns }) =>
      unansweredCalls(turns) &&
      deepSeekError(
        "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. (insufficient tool messages following tool_calls message)",
      ),
  },
  {
    // It holds for turns without calls too. An empty text passes: pydantic/pydantic-ai, cassette
    // test_deepseek_deferred_capability_with_thinking.
    name: "missing-reasoning",
    source: "https://api-docs.deepseek.com/guides/thinking_mode; bojieli/ai-agent-book#982; openclaw/openclaw#73417",
    check: ({ body, tools, turns }) =>
      thinks(body) &&
      tools.length > 0 &&
      turns.some(({ role, carried }) => role === "assistant" && carried.length === 0) &&
      deepSeekError("The `reasoning_content` in the thinking mode must be passed back to the API."),
  },
];

export const DEEPSEEK: Dialect = {
  ...chatDialect(
    { path: "/v1", model: "deepseek-v4-pro", api_key_env: "DEEPSEEK_API_KEY", images: false },
    (message) => [message.reasoning_content],
  ),
  contextWindow: 1_000_000,
  rules: RULES,
  failures: {
    "account-stopped": {
      source: "continuedev/continue#9375",
      error: () => deepSeekError("Insufficient Balance", 402, "unknown_error"),
    },
    throttled: {
      source: "https://api-docs.deepseek.com/quick_start/rate_limit",
      error: () => deepSeekError("Rate Limit Reached", 429, "rate_limit_error"),
    },
    overflow: {
      source: "OpenAI's wording, as in conghaonet/hao_chatgpt#4. DeepSeek's own was not found.",
      error: ({ tokens, contextWindow }) =>
        deepSeekError(
          `This model's maximum context length is ${contextWindow} tokens. However, you requested ${tokens} tokens (${tokens} in the messages, 0 in the completion). Please reduce the length of the messages or completion.`,
        ),
    },
  },
  callId: (position) => `call_${String(position).padStart(2, "0")}_${randomText(24)}`,

  // Shapes: vercel/ai, deepseek-tool-call.chunks.txt; https://api-docs.deepseek.com/quick_start/rate_limit
  write(request, { reasoning, text, calls, usage }) {
    const reasoning_content = thinks(request.body) ? reasoning : undefined;
    return {
      wanted: { reasoning_content },
      body: writeChat(request, {
        head: { id: crypto.randomUUID(), system_fingerprint: "fp_8b330d02d0_prod0820_fp8_kvcache_20260402" },
        choice: { logprobs: null },
        message: { content: text, reasoning_content, tool_calls: indexedCalls(calls) },
        deltas: [
          { content: null, reasoning_content: "" },
          ...pieces(reasoning_content ?? "").map((piece) => ({ content: null, reasoning_content: piece })),
          ...pieces(text).map((content) => ({ content, reasoning_content: null })),
          ...callDeltas(calls),
        ],
        lastDelta: { content: "", reasoning_content: null },
        usage: {
          ...detailedTotals(usage),
          prompt_cache_hit_tokens: usage.cached,
          prompt_cache_miss_tokens: usage.input - usage.cached,
        },
        usageIn: "finish",
        keepAlive: "keep-alive",
      }),
    };
  },
};
