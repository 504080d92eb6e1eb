/** vLLM, serving Qwen3.6 with its own chat template and parsers for reasoning and tools. */
import { type Dialect, type HttpError, isSet, type Rule } from "../dialect.ts";
import { HEX, now, pieces, randomText } from "../wire.ts";
import { callDeltas, chatDialect, forcesTool, messagesOf, totals, wholeCall, writeChat } from "./chat.ts";

const MODEL = "Qwen/Qwen3.6-27B";
const PROTOCOL = "vllm/entrypoints/openai/chat_completion/protocol.py";
const TEMPLATE = "Qwen3.6's chat_template.jinja, as copied in public repositories; vllm/renderers/hf.py";

function vllmError(message: string, param: string | null = null, code = 400, type = "BadRequestError"): HttpError {
  return { status: code, body: { error: { message, type, param, code } } };
}

const RULES: Rule[] = [
  {
    name: "options-without-stream",
    source: PROTOCOL,
    check: ({ body }) =>
      isSet(body.stream_options) &&
      !body.stream &&
      vllmError("Stream options can only be defined when `stream=True`.", "stream_options"),
  },
  {
    name: "choice-without-tools",
    source: PROTOCOL,
    check: ({ body, tools }) =>
      forcesTool(body) &&
      tools.length === 0 &&
      vllmError("When using `tool_choice`, `tools` must be set.", "tool_choice"),
  },
  {
    name: "no-user",
    source: TEMPLATE,
    check: ({ turns }) => !turns.some(({ role }) => role === "user") && vllmError("No user query found in messages."),
  },
  {
    // Only if there is a developer message does vLLM first merge all system messages into one.
    name: "system-place",
    source: TEMPLATE,
    check: ({ body, turns }) =>
      turns.slice(1).some(({ role }) => role === "system") &&
      !messagesOf(body).some(({ role }) => role === "developer") &&
      vllmError("System message must be at the beginning."),
  },
];

export const VLLM: Dialect = {
  ...chatDialect({ path: "/v1", model: MODEL }, (message) => [message.reasoning ?? message.reasoning_content]),
  contextWindow: 262_144,
  // vllm, ModelCard
  page(path, max_model_len) {
    const card = {
      id: MODEL,
      object: "model",
      created: now(),
      owned_by: "vllm",
      root: MODEL,
      parent: null,
      max_model_len,
    };
    return path === "/v1/models" ? { object: "list", data: [{ ...card, permission: [] }] } : undefined;
  },
  rules: RULES,
  failures: {
    "unknown-model": {
      source: "vllm/entrypoints/serve/engine/serving.py",
      error: ({ model }) => vllmError(`The model \`${model}\` does not exist.`, "model", 404, "NotFoundError"),
    },
    overflow: {
      source: "vllm/renderers/params.py",
      error: ({ tokens, contextWindow }) =>
        vllmError(
          `This model's maximum context length is ${contextWindow} tokens. However, your prompt contains ${tokens} input tokens, which exceeds this limit even without any output tokens. Please reduce the length of the input prompt.`,
          "input_tokens",
        ),
    },
  },
  callId: () => `chatcmpl-tool-${randomText(16, HEX)}`,

  // Shapes: vllm, ChatCompletionResponse and make_tool_call_id
  write: (request, { reasoning, text, calls, usage }) => ({
    wanted: { reasoning },
    body: writeChat(request, {
      head: { id: `chatcmpl-${randomText(16, HEX)}` },
      choice: { logprobs: null, stop_reason: null },
      message: { content: text || null, refusal: null, tool_calls: calls.map(wholeCall), reasoning: reasoning || null },
      deltas: [
        { content: "" },
        ...pieces(reasoning).map((piece) => ({ reasoning: piece })),
        ...pieces(text).map((content) => ({ content })),
        ...callDeltas(calls),
      ],
      lastDelta: { content: "" },
      usage: { ...totals(usage), prompt_tokens_details: null },
      usageIn: "asked",
    }),
  }),
};
