/** OpenAI's Chat Completions, with GPT-5.4, which reasons only when asked to and never shows it. */
import { type Json, objectsOf, stringOf } from "../../../src/support/json.ts";
import { type Dialect, firstError, isSet, type Rule, strayResult, unansweredCalls, words } from "../dialect.ts";
import { pieces, randomText } from "../wire.ts";
import {
  asksForUsage,
  callDeltas,
  chatDialect,
  detailedTotals,
  functionsOf,
  messagesOf,
  wholeCall,
  writeChat,
} from "./chat.ts";
import {
  functionRules,
  longId,
  OPENAI_FAILURES,
  openAiError,
  unknownParameter,
  unsupportedEffort,
  unsupportedParameter,
} from "./openai.ts";

const FIELDS = words(`
  messages model audio frequency_penalty function_call functions logit_bias logprobs max_completion_tokens max_tokens
  metadata modalities moderation n parallel_tool_calls prediction presence_penalty prompt_cache_key prompt_cache_options
  prompt_cache_retention reasoning_effort response_format safety_identifier seed service_tier stop store stream
  stream_options temperature tool_choice tools top_logprobs top_p user verbosity web_search_options`);

const reasons = ({ reasoning_effort }: Json) => isSet(reasoning_effort) && reasoning_effort !== "none";

const RULES: Rule[] = [
  {
    name: "unknown-field",
    source: "openai, ChatCompletionCreateParamsBase; litellm/proxy/health_check.py",
    check: ({ body }) => unknownParameter(body, FIELDS),
  },
  {
    name: "max-tokens-name",
    source: "openai, ChatCompletionCreateParamsBase.max_tokens; fish2018/YPrompt#26",
    check: ({ body }) =>
      isSet(body.max_tokens) && unsupportedParameter("max_tokens", " Use 'max_completion_tokens' instead."),
  },
  {
    name: "effort",
    source: "pydantic_ai/profiles/openai.py, on `minimal` and `max`; openai, Reasoning.effort, on null",
    check: ({ body }) =>
      unsupportedEffort(body.reasoning_effort, "reasoning_effort", words("none low medium high xhigh")),
  },
  {
    name: "tools-with-reasoning",
    source: "pydantic_ai/profiles/openai.py, openai_chat_function_tools_require_reasoning_off; ItzCrazyKns/Vane#1173",
    check: ({ body, tools }) => {
      const message = `Function tools with reasoning_effort are not supported for ${body.model} in /v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'.`;
      return tools.length > 0 && reasons(body) && openAiError(message, "reasoning_effort");
    },
  },
  {
    name: "sampling-with-reasoning",
    source: "openai, Reasoning.effort",
    check: ({ body }) =>
      reasons(body) &&
      firstError(["temperature", "top_p"], (name) => (body[name] ?? 1) !== 1 && unsupportedParameter(name)),
  },
  {
    name: "choice-without-tools",
    source: "writer/writer-framework#1013",
    check: ({ body, tools }) => {
      const message = "Invalid value for 'tool_choice': 'tool_choice' is only allowed when 'tools' are specified.";
      return isSet(body.tool_choice) && tools.length === 0 && openAiError(message, "tool_choice");
    },
  },
  ...functionRules((body) => functionsOf(body).map((each, index) => [`tools[${index}].function`, each])),
  {
    name: "top-level-union",
    source: "litellm/llms/openai/chat/gpt_transformation.py, _sanitized_tools_update_for_openai",
    check: ({ tools }) =>
      firstError(tools, ({ name, parameters }, index) => {
        const message = `Invalid schema for function '${name}': schema must have type 'object' and not have 'oneOf'/'anyOf'/'allOf'/'enum'/'const'/'not' at the top level.`;
        const error = openAiError(message, `tools[${index}].function.parameters`, "invalid_function_parameters");
        return words("oneOf anyOf allOf enum const not").some((key) => key in parameters) && error;
      }),
  },
  {
    name: "part-type",
    source: "pydantic/pydantic-ai, cassette test_multimodal_tool_return_matrix[direct-binary-audio-openai_chat]",
    check: ({ body }) =>
      firstError(messagesOf(body), ({ content }, index) => {
        const message = `Invalid 'messages[${index}]'. Content blocks are expected to be either text or image_url type.`;
        const known = words("text image_url file refusal");
        const isKnown = objectsOf(content).every(({ type }) => known.includes(stringOf(type)));
        return !isKnown && openAiError(message, `messages[${index}]`, "invalid_value");
      }),
  },
  {
    name: "image-role",
    source: "OpenHands/OpenHands#7700; openai/openai-node#1030",
    check: ({ turns }) =>
      firstError(turns, ({ role, images }, index) => {
        const message = `Invalid 'messages[${index}]'. Image URLs are only allowed for messages with role 'user', but this message with role '${role}' contains an image URL.`;
        return images > 0 && role !== "user" && openAiError(message, `messages[${index}]`, "invalid_value");
      }),
  },
  {
    name: "empty-calls",
    source: "openai/openai-node#1341; home-assistant/core#118577",
    check: ({ body }) =>
      firstError(messagesOf(body), ({ tool_calls }, index) => {
        const param = `messages[${index}].tool_calls`;
        const message = `Invalid '${param}': empty array. Expected an array with minimum length 1, but got an empty array instead.`;
        return Array.isArray(tool_calls) && tool_calls.length === 0 && openAiError(message, param, "empty_array");
      }),
  },
  {
    name: "call-id",
    source: "jin-bo/agentao#321; decolua/9router#3167",
    check: ({ turns }) =>
      firstError(turns, ({ calls }, index) =>
        firstError(calls, ({ id }, position) => longId(id, `messages[${index}].tool_calls[${position}].id`)),
      ),
  },
  {
    name: "stray-result",
    source: "sdcb/chats#132",
    check: ({ turns }) => {
      const stray = strayResult(turns);
      const message =
        "Invalid parameter: messages with role 'tool' must be a response to a preceeding message with 'tool_calls'.";
      return stray && openAiError(message, `messages.[${stray.index}].role`);
    },
  },
  {
    name: "unanswered-call",
    source: "sdcb/chats#132",
    check: ({ turns }) => {
      const open = unansweredCalls(turns);
      const message = `An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. The following tool_call_ids did not have response messages: ${open?.ids.join(", ")}`;
      return open && openAiError(message, `messages.[${open.index + 1}].role`);
    },
  },
];

export const OPENAI_CHAT: Dialect = {
  ...chatDialect({ path: "/v1", model: "gpt-5.4", api_key_env: "OPENAI_API_KEY" }, () => []),
  contextWindow: 1_050_000,
  rules: RULES,
  failures: {
    ...OPENAI_FAILURES,
    "unknown-model": {
      source: "pydantic/pydantic-ai, cassette test_model_name_suggestion[openai-chat]",
      error: ({ model }) =>
        openAiError(
          `The model \`${model}\` does not exist or you do not have access to it.`,
          null,
          "model_not_found",
          404,
        ),
    },
    overflow: {
      source: "chathub-dev/chathub#320",
      error: ({ tokens, contextWindow }) => {
        const message = `This model's maximum context length is ${contextWindow} tokens. However, your messages resulted in ${tokens} tokens. Please reduce the length of the messages.`;
        return openAiError(message, "messages", "context_length_exceeded");
      },
    },
  },
  callId: () => `call_${randomText(24)}`,

  // Shapes: pydantic/pydantic-ai, cassette test_run_stream_sync_streams_real_model
  write: (request, { text, calls, usage }) => ({
    wanted: {},
    body: writeChat(request, {
      head: {
        id: `chatcmpl-${randomText(29)}`,
        service_tier: "default",
        system_fingerprint: null,
        usage: asksForUsage(request) ? null : undefined,
      },
      choice: { logprobs: null },
      message: {
        content: text || null,
        tool_calls: calls.length > 0 ? calls.map(wholeCall) : undefined,
        refusal: null,
        annotations: [],
      },
      deltas: [
        { content: text ? "" : null, refusal: null },
        ...pieces(text).map((content) => ({ content })),
        ...callDeltas(calls),
      ],
      usage: detailedTotals(usage),
      usageIn: "asked",
    }),
  }),
};
