/** OpenRouter, with Gemini 3, whose signatures travel in `reasoning_details`. It ignores fields that it does not know. */
import { type Json, objectsOf } from "../../../src/support/json.ts";
import type { Dialect, HttpError } from "../dialect.ts";
import { now, pieces, randomText } from "../wire.ts";
import { callDeltas, chatDialect, detailedTotals, indexedCalls, writeChat } from "./chat.ts";
import { GEMINI_MODEL, GEMINI_WINDOW, signatureRules, standardBase64, thoughtSignature, wrapRules } from "./google.ts";

const PROVIDER = "Google AI Studio";
/** In dollars for a million tokens. No catalogue has these, so a test can tell a reported cost from a calculated one. */
const PRICE = { input: 0.77, output: 3.79 };

function openRouterError(code: number, message: string, metadata?: Json): HttpError {
  return { status: code, body: { error: { message, code, metadata }, user_id: `user_${randomText(27)}` } };
}

/** The model's provider is quoted in the metadata: massgen/MassGen#624. */
function fromUpstream({ status, body }: HttpError): HttpError {
  const raw = `Gemini models require OpenRouter reasoning details to be preserved in each request. Please refer to our docs: https://openrouter.ai/docs/guides/best-practices/reasoning-tokens#preserving-reasoning-blocks. Upstream error: ${JSON.stringify(body, null, 2)}\n`;
  return openRouterError(status, "Provider returned error", { raw, provider_name: PROVIDER });
}

function signaturesIn({ reasoning_details }: Json): unknown[] {
  return objectsOf(reasoning_details).map(({ data, signature }) => standardBase64(data ?? (signature || undefined)));
}

export const OPENROUTER: Dialect = {
  ...chatDialect({ path: "/api/v1", model: `google/${GEMINI_MODEL}`, api_key_env: "OPENROUTER_API_KEY" }, signaturesIn),
  contextWindow: GEMINI_WINDOW,
  rules: wrapRules(signatureRules(), fromUpstream).map((rule) => ({
    ...rule,
    source: `massgen/MassGen#624; ${rule.source}`,
  })),
  failures: {
    "account-stopped": {
      source: "openrouter, PaymentRequiredResponseError",
      error: () => openRouterError(402, "Insufficient credits"),
    },
    throttled: {
      source: "pydantic/pydantic-ai, cassette test_openrouter_errors_raised",
      error: ({ model }) => {
        const raw = `${model} is temporarily rate-limited upstream. Please retry shortly, or add your own key to accumulate your rate limits: https://openrouter.ai/settings/integrations`;
        return openRouterError(429, "Provider returned error", { raw, provider_name: PROVIDER });
      },
    },
    overflow: {
      source: "@earendil-works/pi-ai, utils/overflow.js",
      error: ({ tokens, contextWindow }) =>
        openRouterError(
          400,
          `This endpoint's maximum context length is ${contextWindow} tokens. However, you requested about ${tokens} tokens.`,
        ),
    },
  },
  callId: (_, name) => `tool_${name}_${randomText(20)}`,

  // Usage comes unasked (openrouter, ChatStreamOptions). Shapes: pydantic/pydantic-ai, cassettes
  // test_openrouter_streaming_reasoning and test_openrouter_stream_with_reasoning
  write(request, { reasoning, text, calls, usage }) {
    const place = { format: "google-gemini-v1", index: 0 };
    const data = thoughtSignature(reasoning);
    const encrypted = { type: "reasoning.encrypted", data, id: calls[0]?.id, ...place };
    const summary = (piece: string) => ({ type: "reasoning.text", text: piece, ...place });
    const costUsd = (usage.input * PRICE.input + usage.output * PRICE.output) / 1e6;
    return {
      wanted: { reasoning_details: data },
      costUsd,
      body: writeChat(request, {
        head: { id: `gen-${now()}-${randomText(20)}`, provider: PROVIDER },
        choice: { logprobs: null, native_finish_reason: null },
        message: {
          content: text,
          refusal: null,
          reasoning: reasoning || null,
          reasoning_details: [...(reasoning ? [summary(reasoning)] : []), encrypted],
          tool_calls: indexedCalls(calls),
        },
        deltas: [
          ...pieces(reasoning).map((piece) => ({ reasoning: piece, reasoning_details: [summary(piece)] })),
          ...pieces(text).map((content) => ({ content })),
          ...callDeltas(calls),
          { reasoning: null, reasoning_details: [encrypted] },
        ].map((delta) => ({ role: "assistant", content: "", ...delta })),
        lastDelta: { role: "assistant", content: "", reasoning: null, reasoning_details: [] },
        usage: {
          ...detailedTotals(usage),
          cost: costUsd,
          is_byok: false,
          cost_details: { upstream_inference_cost: null },
        },
        usageIn: "trailer",
        keepAlive: "OPENROUTER PROCESSING",
      }),
    };
  },
};
