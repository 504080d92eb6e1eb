/**
 * Mistral, with Large 4, which always reasons. Its rules for a conversation depend on the version of a model's
 * template, and the newest have dropped those on call ids, on a user turn after a result and on images in results.
 * Older models and self-hosted ones still have them, so this stand-in does.
 */
import { type Json, objectOf, objectsOf, stringOf } from "../../../src/support/json.ts";
import {
  type Dialect,
  firstError,
  type HttpError,
  type Rule,
  strangers,
  strayResult,
  unansweredCalls,
  words,
} from "../dialect.ts";
import { HEX, pieces, randomText } from "../wire.ts";
import { chatDialect, messagesOf, totals, wholeCall, writeChat } from "./chat.ts";

const VALIDATOR = "mistral_common/protocol/instruct/validator.py";

const FIELDS = words(`
  model messages temperature top_p max_tokens stream stop random_seed metadata response_format tools tool_choice
  presence_penalty frequency_penalty min_tokens repetition_penalty top_k logprobs top_logprobs prompt_logprobs
  top_prompt_logprobs n prediction parallel_tool_calls reasoning_effort prompt_mode guardrails prompt_cache_key
  service_tier watermarking safe_prompt`);
const MESSAGE_FIELDS: Record<string, string[]> = {
  system: words("role content"),
  user: words("role content"),
  assistant: words("role content tool_calls prefix"),
  tool: words("role content tool_call_id name"),
};
const PART_FIELDS: Record<string, string[]> = {
  text: words("type text"),
  image_url: words("type image_url"),
  thinking: words("type thinking signature closed"),
};
const PARTS_BY_ROLE: Record<string, string[]> = {
  system: words("text thinking"),
  user: words("text image_url"),
  assistant: words("text thinking"),
  tool: words("text"),
};
const MAY_FOLLOW: Record<string, string[]> = {
  system: words("system user assistant"),
  user: words("system user assistant"),
  assistant: words("assistant user tool"),
  tool: words("assistant tool"),
};

/** The error is the whole body, and its message is not always a string. */
function mistralError(
  message: unknown,
  status = 400,
  type = "invalid_request_error",
  code: string | null = null,
): HttpError {
  return { status, body: { object: "error", message, type, param: null, code } };
}

const badOrder = (message: string) => mistralError(message, 400, "invalid_request_message_order", "3230");

function extraInputs(value: Json, known: string[] | undefined, ...place: unknown[]): Json[] {
  return (known ? strangers(value, known) : []).map((key) => ({
    type: "extra_forbidden",
    loc: ["body", ...place, key],
    msg: "Extra inputs are not permitted",
    input: value[key],
  }));
}

const RULES: Rule[] = [
  {
    name: "role",
    source: "mistralai, ChatCompletionRequestMessage",
    check: ({ body }) =>
      firstError(messagesOf(body), ({ role }, index) => {
        const msg = `Input tag '${role}' found using 'role' does not match any of the expected tags: 'assistant', 'system', 'tool', 'user'`;
        const detail = [{ type: "union_tag_invalid", loc: ["body", "messages", index], msg }];
        return !MESSAGE_FIELDS[stringOf(role)] && mistralError({ detail }, 422);
      }),
  },
  {
    name: "unknown-field",
    source:
      "mistralai, ChatCompletionRequest; editor-code-assistant/eca#231; BerriAI/litellm#30835; avante-corp/avante.nvim#2347",
    check: ({ body }) => {
      const detail = [
        ...extraInputs(body, [...FIELDS, "stream_options"]),
        ...extraInputs(objectOf(body.stream_options), [], "stream_options"),
        ...messagesOf(body).flatMap((message, index) => {
          const place = ["messages", index, message.role];
          return [
            ...extraInputs(message, MESSAGE_FIELDS[stringOf(message.role)], ...place),
            ...objectsOf(message.content).flatMap((part, at) =>
              extraInputs(part, PART_FIELDS[stringOf(part.type)], ...place, "content", at),
            ),
            ...objectsOf(message.tool_calls).flatMap((call, at) =>
              extraInputs(call, words("id type function index"), ...place, "tool_calls", at),
            ),
          ];
        }),
      ];
      return detail.length > 0 && mistralError({ detail }, 422);
    },
  },
  {
    name: "effort",
    source: "pydantic_ai/providers/mistral.py, on Mistral Large 4",
    check: ({ body: { reasoning_effort } }) =>
      !words("low medium high").includes(stringOf(reasoning_effort ?? "high")) &&
      mistralError(`reasoning_effort='${reasoning_effort}' is not supported for this model`),
  },
  {
    name: "tool-name",
    source: VALIDATOR,
    check: ({ tools, turns }) =>
      firstError([...tools, ...turns.flatMap(({ calls }) => calls)], ({ name }) => {
        const message = `Function name was ${name} but must be a-z, A-Z, 0-9, or contain underscores and dashes, with a maximum length of 64.`;
        return !/^[\w-]{1,64}$/.test(name) && mistralError(message);
      }),
  },
  {
    name: "last-role",
    source: VALIDATOR,
    check: ({ body }) => {
      const [{ role, prefix } = {}, ...earlier] = messagesOf(body).toReversed();
      const message = `Expected last role User or Tool (or Assistant with prefix) for serving but got ${role}`;
      return role === "assistant" && !prefix && earlier.length > 0 && badOrder(message);
    },
  },
  {
    name: "role-order",
    source: `${VALIDATOR}; onyx-dot-app/onyx#6458; zed-industries/zed#37021; aliou/pi-neuralwatt#12`,
    check: ({ turns }) =>
      firstError(turns, ({ role }, index) => {
        const previous = turns[index - 1]?.role;
        return (
          previous &&
          !MAY_FOLLOW[previous]?.includes(role) &&
          badOrder(`Unexpected role '${role}' after role '${previous}'`)
        );
      }),
  },
  {
    name: "stray-result",
    source: VALIDATOR,
    check: ({ turns }) => {
      const stray = strayResult(turns);
      return stray && badOrder(`Unexpected tool call id ${stray.id} in tool results`);
    },
  },
  {
    name: "unanswered-call",
    source: VALIDATOR,
    check: ({ turns }) => unansweredCalls(turns) && badOrder("Not the same number of function calls and responses"),
  },
  {
    name: "call-id",
    source: `${VALIDATOR}; pydantic_ai/profiles/mistral.py; jackmpcollins/magentic#276`,
    check: ({ turns }) =>
      firstError(
        turns.flatMap(({ calls }) => calls),
        ({ id }) =>
          !/^[a-z0-9]{9}$/i.test(id) &&
          mistralError(`Tool call id was ${id} but must be a-z, A-Z, 0-9, with a length of 9.`),
      ),
  },
  {
    name: "part-type",
    source: VALIDATOR,
    check: ({ body }) =>
      firstError(messagesOf(body), ({ role, content }) =>
        firstError(
          objectsOf(content),
          ({ type }) =>
            !PARTS_BY_ROLE[stringOf(role)]?.includes(stringOf(type)) &&
            mistralError(`Unexpected content chunk types in ${role} message: ['${type}']`),
        ),
      ),
  },
];

function thinkingIn({ content }: Json): string[] {
  const parts = objectsOf(content).flatMap(({ thinking }) => objectsOf(thinking));
  return [parts.map(({ text }) => stringOf(text)).join("")];
}

export const MISTRAL: Dialect = {
  ...chatDialect({ path: "/v1", model: "mistral-large-latest", api_key_env: "MISTRAL_API_KEY" }, thinkingIn),
  contextWindow: 1_048_576,
  rules: RULES,
  failures: {
    "unknown-model": {
      source: "pydantic_ai/providers/mistral.py",
      error: ({ model }) => mistralError(`Invalid model: ${model}`, 400, "invalid_model"),
    },
    "account-stopped": {
      source: "https://www.developersdigest.tech/errors/api/gemini-api/402-payment-required, on other providers",
      error: () => mistralError("Payment required", 402),
    },
    throttled: {
      source: "litellm/litellm_core_utils/exception_mapping_utils.py",
      error: () =>
        mistralError("Service tier capacity exceeded for this model.", 429, "service_tier_capacity_exceeded"),
    },
    overflow: {
      source: "@earendil-works/pi-ai, utils/overflow.js",
      error: ({ tokens, contextWindow }) =>
        mistralError(
          `Prompt contains ${tokens} tokens, too large for model with ${contextWindow} maximum context length`,
        ),
    },
  },
  callId: () => randomText(9),

  // Calls come whole, without a type, in the last chunk. Shapes: vercel/ai, mistral-reasoning.json and
  // mistral-tool-call.chunks.txt; pydantic/pydantic-ai, cassette test_mistral_model_thinking_part_iter
  write(request, { reasoning, text, calls, usage }) {
    const thinking = (...texts: string[]) => ({
      type: "thinking",
      thinking: texts.map((each) => ({ type: "text", text: each })),
    });
    const tool_calls =
      calls.length > 0 ? calls.map((call, index) => ({ ...wholeCall(call), type: undefined, index })) : null;
    const thoughts = reasoning ? [...pieces(reasoning).map((piece) => thinking(piece)), thinking()] : [];
    return {
      wanted: { thinking: reasoning },
      body: writeChat(request, {
        head: { id: randomText(32, HEX) },
        message: {
          content: reasoning ? [thinking(reasoning), ...(text ? [{ type: "text", text }] : [])] : text,
          tool_calls,
        },
        deltas: ["", ...thoughts.map((part) => [part]), ...pieces(text)].map((content) => ({ content })),
        lastDelta: { content: "", tool_calls: tool_calls ?? undefined },
        usage: { ...totals(usage), prompt_tokens_details: { cached_tokens: usage.cached } },
        usageIn: "finish",
      }),
    };
  },
};
