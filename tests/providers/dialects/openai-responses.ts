/** OpenAI's Responses, with GPT-6 Sol, which reasons unless it is told not to. */
import { type Json, numberOf, objectOf, objectsOf, stringOf } from "../../../src/support/json.ts";
import { type Conversation, type Tool, type Turn, turn } from "../conversation.ts";
import { type Dialect, firstError, type Incoming, isSet, type Rule, words } from "../dialect.ts";
import { parseArguments, randomText, unseal } from "../wire.ts";
import {
  functionRules,
  longId,
  OPENAI_FAILURES,
  openAiError,
  unknownParameter,
  unsupportedEffort,
  unsupportedParameter,
} from "./openai.ts";
import { ENCRYPTED, inputOf, reasons, wholeInput, writeResponse } from "./openai-responses-reply.ts";

/** The last is not in the client's types, but OpenAI's own Codex sends it. */
const FIELDS = words(`
  access_programs background background_options context_management conversation image include input instructions
  max_output_tokens max_tool_calls metadata model moderation parallel_tool_calls previous_response_id prompt
  prompt_cache_key prompt_cache_options prompt_cache_retention reasoning safety_identifier service_tier storage_routing
  store stream stream_options temperature text tool_choice tools top_logprobs top_p truncation user client_metadata`);

/** Of the items and parts that are checked. */
const FIELDS_BY_TYPE: Record<string, string[]> = {
  message: words("type id role content status phase"),
  reasoning: words("type id summary content encrypted_content status"),
  function_call: words("type id call_id name namespace arguments status async caller"),
  function_call_output: words("type id call_id name namespace output status caller"),
  input_text: words("type text prompt_cache_breakpoint"),
  input_image: words("type image_url file_id detail prompt_cache_breakpoint"),
  output_text: words("type text annotations logprobs"),
};

const typeOf = (item: Json) => stringOf(item.type ?? "message");
const isCall = (item: Json) => /^(function|custom_tool|tool_search)_call$/.test(typeOf(item));
const isOutput = (item: Json) => /^(function_call|custom_tool_call|tool_search)_output$/.test(typeOf(item));

const RULES: Rule[] = [
  {
    name: "unknown-field",
    source: "openai, ResponseCreateParamsBase and ResponseInputItem; litellm/llms/openai/responses/transformation.py",
    check: ({ body }) => {
      const unknownIn = (value: Json, path: string) =>
        unknownParameter(value, FIELDS_BY_TYPE[typeOf(value)] ?? Object.keys(value), `${path}.`);
      return (
        unknownParameter(body, FIELDS) ??
        firstError(
          inputOf(body),
          (item, index) =>
            unknownIn(item, `input[${index}]`) ??
            firstError(objectsOf(item.content), (part, place) => unknownIn(part, `input[${index}].content[${place}]`)),
        )
      );
    },
  },
  {
    name: "output-limit",
    source: "litellm/llms/openai/responses/transformation.py, _enforce_min_max_output_tokens",
    check: ({ body: { max_output_tokens: limit } }) => {
      const message = `Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16, but got ${limit} instead.`;
      return (numberOf(limit) ?? 16) < 16 && openAiError(message, "max_output_tokens", "integer_below_min_value");
    },
  },
  {
    name: "effort",
    source: "pydantic_ai/profiles/openai.py, on the GPT-6 family",
    check: ({ body }) =>
      unsupportedEffort(
        objectOf(body.reasoning).effort ?? undefined,
        "reasoning.effort",
        words("none low medium high xhigh max"),
      ),
  },
  {
    name: "sampling-with-reasoning",
    source: "openai, Reasoning.effort; OpenHands/software-agent-sdk#1837",
    check: ({ body }) =>
      reasons(body) &&
      firstError(["temperature", "top_p"], (name) => (body[name] ?? 1) !== 1 && unsupportedParameter(name)),
  },
  ...functionRules((body) =>
    objectsOf(body.tools).flatMap((tool, index): [string, Json][] =>
      tool.type === "function" ? [[`tools[${index}]`, tool]] : [],
    ),
  ),
  {
    name: "part-type",
    source: "jeremychone/rust-genai#119; openai, ResponseInputMessageContentList",
    check: ({ body }) =>
      firstError(inputOf(body), ({ role, content }, index) =>
        firstError(isSet(role) ? objectsOf(content) : [], ({ type }, place) => {
          const known = words(role === "assistant" ? "output_text refusal" : "input_text input_image input_file");
          const message = `Invalid value: '${type}'. Supported values are: ${known.map((each) => `'${each}'`).join(" and ")}.`;
          return (
            !known.includes(stringOf(type)) &&
            openAiError(message, `input[${index}].content[${place}]`, "invalid_value")
          );
        }),
      ),
  },
  {
    name: "call-id",
    source: "earendil-works/pi#1022",
    check: ({ body }) => firstError(inputOf(body), ({ call_id }, index) => longId(call_id, `input[${index}].call_id`)),
  },
  {
    name: "previous-response",
    source: "bigduu/Bamboo-agent#64",
    check: ({ body: { previous_response_id: id }, stored }) =>
      isSet(id) &&
      !stored.has(stringOf(id)) &&
      openAiError(
        `Previous response with id '${id}' not found.`,
        "previous_response_id",
        "previous_response_not_found",
      ),
  },
  {
    name: "item-not-stored",
    source: "openai/openai-agents-python#919; vercel/ai#7543",
    check: ({ body, stored }) =>
      firstError(inputOf(body), ({ type, id, encrypted_content }) => {
        const isReference = type === "item_reference" || (type === "reasoning" && isSet(id) && !encrypted_content);
        const message = `Item with id '${id}' not found. Items are not persisted when \`store\` is set to false. Try again with \`store\` set to true, or remove this item from your input.`;
        return isReference && !stored.has(stringOf(id)) && openAiError(message, "input", null, 404);
      }),
  },
  {
    name: "encrypted-content",
    source: "litellm/litellm_core_utils/exception_mapping_utils.py, on invalid_encrypted_content",
    check: ({ body }) =>
      firstError(inputOf(body), ({ type, id, encrypted_content }) => {
        const message = `The encrypted content for item ${id} could not be verified.`;
        const isForeign = type === "reasoning" && isSet(encrypted_content) && !unseal(ENCRYPTED, encrypted_content);
        return isForeign && openAiError(message, null, "invalid_encrypted_content");
      }),
  },
  {
    // With `store: false`, reasoning and calls are taken in any combination: jin-bo/agentao#321.
    name: "reasoning-alone",
    source: "pydantic/pydantic-ai, cassette test_openai_responses_thinking_with_modified_history",
    check: ({ body, stored }) =>
      body.store !== false &&
      firstError(inputOf(body), ({ type, id }, index) => {
        const next = type === "reasoning" ? stored.get(stringOf(id))?.next : undefined;
        const message = `Item '${id}' of type 'reasoning' was provided without its required following item.`;
        return isSet(next) && inputOf(body)[index + 1]?.id !== next && openAiError(message, "input");
      }),
  },
  {
    name: "stray-result",
    source: "pydantic_ai/messages.py, on orphaned results",
    check: (request) => {
      const items = wholeInput(request);
      return firstError(items, ({ call_id, ...item }, index) => {
        const isStray =
          isOutput(item) && !items.slice(0, index).some((call) => isCall(call) && call.call_id === call_id);
        return isStray && openAiError(`No tool call found for function call output with call_id ${call_id}.`, "input");
      });
    },
  },
  {
    name: "unanswered-call",
    source: "pydantic_ai/models/openai/_responses_model.py, on held calls",
    check: (request) => {
      const items = wholeInput(request);
      return firstError(items, ({ call_id, ...item }) => {
        const isOpen = isCall(item) && !items.some((output) => isOutput(output) && output.call_id === call_id);
        return isOpen && openAiError(`No tool output found for function call ${call_id}.`, "input");
      });
    },
  },
];

function read(request: Incoming): Conversation {
  const { instructions, tools } = request.body;
  const items = wholeInput(request);
  const turns = instructions ? [turn("system", { text: stringOf(instructions) })] : [];
  const assistant = () => {
    if (turns.at(-1)?.role !== "assistant") turns.push(turn("assistant"));
    return turns.at(-1) as Turn;
  };
  for (const item of items) {
    const callId = stringOf(item.call_id);
    if (isOutput(item)) {
      turns.push(turn("tool", { ...readContent(item.output), callId }));
    } else if (isCall(item)) {
      const input = item.type === "custom_tool_call" ? { input: item.input } : parseArguments(item.arguments);
      assistant().calls.push({ id: callId, name: stringOf(item.name), arguments: input });
    } else if (item.type === "reasoning") {
      const whole = item.encrypted_content ? item : objectOf(request.stored.get(stringOf(item.id))?.item);
      assistant().carried.push(stringOf(whole.encrypted_content));
    } else if (item.role === "assistant") {
      assistant().text += readContent(item.content).text;
      assistant().carried.push(stringOf(item.phase));
    } else if (typeOf(item) === "message") {
      turns.push(turn(item.role === "user" ? "user" : "system", readContent(item.content)));
    }
  }
  return { tools: [tools, ...items.map((item) => item.tools)].flatMap((list) => readTools(list)), turns };
}

function readContent(content: unknown) {
  const parts = typeof content === "string" ? [{ type: "input_text", text: content }] : objectsOf(content);
  const images = parts.filter(({ type }) => type === "input_image").length;
  return { text: parts.map(({ text }) => stringOf(text)).join(""), images };
}

function readTools(tools: unknown, namespace?: string): Tool[] {
  return objectsOf(tools).flatMap((tool) => {
    const named = { name: stringOf(tool.name), description: stringOf(tool.description), namespace };
    if (tool.type === "namespace") return readTools(tool.tools, named.name);
    if (tool.type === "function") return { ...named, parameters: objectOf(tool.parameters) };
    const parameters = { type: "object", properties: { input: { type: "string" } }, required: ["input"] };
    return tool.type === "custom" ? { ...named, parameters, freeform: true } : [];
  });
}

export const OPENAI_RESPONSES: Dialect = {
  entry: { api: "openai-responses", path: "/v1", model: "gpt-6-sol", api_key_env: "OPENAI_API_KEY" },
  contextWindow: 922_000,
  modelOf: ({ url, body }) => (url.pathname === "/v1/responses" ? stringOf(body.model) : undefined),
  read,
  rules: RULES,
  failures: {
    ...OPENAI_FAILURES,
    "unknown-model": {
      source: "pydantic/pydantic-ai, cassette test_inferred_model_name_suggestion",
      error: ({ model }) => openAiError(`The requested model '${model}' does not exist.`, "model", "model_not_found"),
    },
    overflow: {
      source: "@earendil-works/pi-ai, utils/overflow.js",
      error: () =>
        openAiError("Your input exceeds the context window of this model.", "input", "context_length_exceeded"),
    },
  },
  callId: () => `call_${randomText(24)}`,
  write: writeResponse,
};
