/** Ollama's OpenAI-compatible endpoint, with the context that it has by default below 24 GiB of video memory. */
import { randomInt } from "node:crypto";
import { isObject, type Json, objectOf, objectsOf, parseJson, stringOf } from "../../../src/support/json.ts";
import type { Conversation } from "../conversation.ts";
import { type Dialect, firstError, type HttpError, isSet, type Rule, words } from "../dialect.ts";
import { promptTokens } from "../tokens.ts";
import { LOWER_CASE, now, pieces, randomText } from "../wire.ts";
import { chatDialect, indexedCalls, messagesOf, totals, writeChat } from "./chat.ts";

const MODEL = "qwen3.6:27b";
const OPENAI_GO = "ollama/ollama, openai/openai.go";
/** The default of `num_keep`. */
const KEPT_TOKENS = 4;

function ollamaError(message: string, status = 400, type = "invalid_request_error"): HttpError {
  return { status, body: { error: { message, type, param: null, code: null } } };
}

const partsOf = (body: Json) => messagesOf(body).flatMap(({ content }) => objectsOf(content));
const effortOf = (body: Json) => stringOf(isObject(body.reasoning) ? body.reasoning.effort : body.reasoning_effort);

const RULES: Rule[] = [
  {
    name: "no-content",
    source: OPENAI_GO,
    check: ({ body }) =>
      messagesOf(body).some(({ content, tool_calls }) => !isSet(content) && !isSet(tool_calls)) &&
      ollamaError("invalid message content type: <nil>"),
  },
  {
    name: "part-type",
    source: OPENAI_GO,
    check: ({ body }) =>
      partsOf(body).some(({ type }) => !words("text image_url input_audio").includes(stringOf(type))) &&
      ollamaError("invalid message format"),
  },
  {
    name: "image-type",
    source: OPENAI_GO,
    check: ({ body }) =>
      firstError(partsOf(body), ({ type, image_url }) => {
        const url = stringOf(objectOf(image_url).url ?? image_url);
        if (type !== "image_url" || /^data:(image\/(jpeg|jpg|png|webp))?;base64,/.test(url)) return undefined;
        const isAddress = /^https?:\/\//.test(url);
        return ollamaError(
          isAddress
            ? "image URLs are not currently supported, please use base64 encoded data instead"
            : "invalid image input",
        );
      }),
  },
  {
    name: "call-arguments",
    source: OPENAI_GO,
    check: ({ body }) =>
      messagesOf(body)
        .flatMap(({ tool_calls }) => objectsOf(tool_calls))
        .some((call) => !isObject(parseJson(stringOf(objectOf(call.function).arguments)))) &&
      ollamaError("invalid tool call arguments"),
  },
  {
    name: "effort",
    source: OPENAI_GO,
    check: ({ body }) =>
      !["", ...words("minimal low medium high xhigh ultra max none")].includes(effortOf(body)) &&
      ollamaError(
        `invalid reasoning value: "${effortOf(body)}" (must be "minimal", "low", "medium", "high", "xhigh", "ultra", "max", or "none")`,
      ),
  },
];

/** It reads only `reasoning`, and not even that beside a list of parts and no calls. */
function reasoningIn({ reasoning, content, tool_calls }: Json): unknown[] {
  return Array.isArray(content) && objectsOf(tool_calls).length === 0 ? [] : [reasoning];
}

/**
 * The oldest turns go until the rest fits, but never a system message or the last turn (server/prompt.go). What is still
 * too long is cut to about half of the context (llm/llama_server.go). Only the reported count shows either.
 */
function cut({ tools, turns }: Conversation, contextWindow: number) {
  const from = (first: number) => ({
    tools,
    turns: turns.filter(({ role }, index) => index >= first || role === "system"),
  });
  const first = turns.findIndex((_, index) => promptTokens(from(index)) <= contextWindow);
  const kept = from(first < 0 ? turns.length - 1 : first);
  const tokens = promptTokens(kept);
  return {
    kept,
    tokens: tokens < contextWindow ? tokens : contextWindow - Math.floor((contextWindow - KEPT_TOKENS) / 2),
  };
}

export const OLLAMA: Dialect = {
  ...chatDialect({ path: "/v1", model: MODEL }, reasoningIn),
  // ollama/ollama, docs/context-length.mdx
  contextWindow: 4096,
  // Only the list of loaded models tells the context: ollama/ollama, api/types.go.
  page(path, context_length, loaded) {
    if (path === "/api/ps") return { models: loaded ? [{ name: MODEL, model: MODEL, context_length }] : [] };
    const data = [{ id: MODEL, object: "model", created: now(), owned_by: "library" }];
    return path === "/v1/models" ? { object: "list", data } : undefined;
  },
  rules: RULES,
  failures: {
    "unknown-model": {
      source: "ollama/ollama, server/routes.go",
      error: ({ model }) => ollamaError(`model '${model}' not found`, 404, "not_found_error"),
    },
    throttled: {
      source: "ollama/ollama, server/sched.go",
      error: () => ollamaError("server busy, please try again.  maximum pending requests exceeded", 503, "api_error"),
    },
    // Only for a model whose context cannot be shifted, so here only on request.
    overflow: {
      source: "ollama/ollama, llm/llama_server.go",
      error: () =>
        ollamaError(
          "the prompt is longer than the context length currently available to the model; shorten the prompt, adjust the context length in settings, or use a model with a longer context length",
        ),
    },
  },
  cut,
  callId: () => `call_${randomText(8, LOWER_CASE)}`,

  // Calls come whole. Shapes: ollama/ollama, openai/openai.go and middleware/openai.go
  write(request, answer) {
    const { text, calls, usage } = answer;
    const reasoning = effortOf(request.body) === "none" ? "" : answer.reasoning;
    const tool_calls = indexedCalls(calls);
    return {
      wanted: { reasoning },
      body: writeChat(request, {
        head: { id: `chatcmpl-${randomInt(999)}`, system_fingerprint: "fp_ollama" },
        message: { content: text, reasoning: reasoning || undefined, tool_calls },
        deltas: [
          ...pieces(reasoning).map((piece) => ({ content: "", reasoning: piece })),
          ...pieces(text).map((content) => ({ content })),
          ...(tool_calls ?? []).map((call) => ({ content: "", tool_calls: [call] })),
        ],
        usage: totals(usage),
        usageIn: "asked",
      }),
    };
  },
};
