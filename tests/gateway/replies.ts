/** One reply in each provider's format, written without the gateway's own writers. */
import type { Api } from "../../src/gateway/protocols/protocols.ts";
import type { Handler } from "../support/provider.ts";
import type { Heard } from "./clients.ts";
import { eventStream, respond } from "./support.ts";

export const SAID: Heard = {
  reasoning: "Look first.",
  text: "Looking.",
  calls: [
    { id: "call_a", name: "bash", input: { command: "ls" } },
    { id: "call_b", name: "bash", input: { command: 'echo "é"' } },
  ],
  tokens: [100, 20],
};
export const SIGNATURE = "signed-by-provider";

const halves = (text: string) => [text.slice(0, 4), text.slice(4)];

const chat: Handler = () => ({
  ...SAID,
  toolCalls: SAID.calls.map(({ input, ...call }) => ({ ...call, arguments: input })),
  usage: { input: 100, output: 20, cached: 60 },
});

const anthropic: Handler = ({ body }, response) => {
  const thinking = { type: "thinking", thinking: SAID.reasoning, signature: SIGNATURE };
  const calls = SAID.calls.map((call) => ({ type: "tool_use", ...call }));
  const usage = { input_tokens: 40, cache_read_input_tokens: 60, output_tokens: 20 };
  const message = {
    id: "msg_1",
    type: "message",
    role: "assistant",
    model: body.model,
    stop_reason: "tool_use",
    usage,
  };
  if (!body.stream)
    return respond(response, { ...message, content: [thinking, { type: "text", text: SAID.text }, ...calls] });

  const block = (index: number, content_block: object, deltas: object[]) => [
    { type: "content_block_start", index, content_block },
    ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
    { type: "content_block_stop", index },
  ];
  const events = [
    {
      type: "message_start",
      message: { ...message, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } },
    },
    { type: "ping" },
    ...block(0, { ...thinking, thinking: "", signature: "" }, [
      ...halves(SAID.reasoning).map((piece) => ({ type: "thinking_delta", thinking: piece })),
      { type: "signature_delta", signature: SIGNATURE },
    ]),
    ...block(
      1,
      { type: "text", text: "" },
      halves(SAID.text).map((text) => ({ type: "text_delta", text })),
    ),
    ...calls.flatMap((call, index) =>
      block(
        2 + index,
        { ...call, input: {} },
        halves(JSON.stringify(call.input)).map((partial_json) => ({ type: "input_json_delta", partial_json })),
      ),
    ),
    { type: "message_delta", delta: { stop_reason: "tool_use" }, usage },
    { type: "message_stop" },
  ];
  return respond(response, eventStream(events));
};

const responses: Handler = ({ body }, response) => {
  const summary = { type: "summary_text", text: SAID.reasoning };
  const part = { type: "output_text", text: SAID.text, annotations: [] };
  const reasoning = { id: "rs_1", type: "reasoning", summary: [summary], encrypted_content: SIGNATURE };
  const message = { id: "msg_1", type: "message", role: "assistant", status: "completed", content: [part] };
  const calls = SAID.calls.map(({ id, name, input }) => ({
    id: `fc_${id}`,
    type: "function_call",
    call_id: id,
    name,
    arguments: JSON.stringify(input),
  }));
  const usage = {
    input_tokens: 100,
    input_tokens_details: { cached_tokens: 60 },
    output_tokens: 20,
    total_tokens: 120,
  };
  const whole = {
    id: "resp_1",
    object: "response",
    status: "completed",
    error: null,
    output: [reasoning, message, ...calls],
    usage,
  };
  if (!body.stream) return respond(response, whole);

  const item = (output_index: number, done: { id: string }, blank: object, inner: object[]) => [
    { type: "response.output_item.added", output_index, item: { ...done, ...blank } },
    ...inner.map((event) => ({ ...event, output_index, item_id: done.id })),
    { type: "response.output_item.done", output_index, item: done },
  ];
  const deltas = (type: string, text: string, place = {}) =>
    halves(text).map((delta) => ({ type: `response.${type}.delta`, delta, ...place }));
  const events = [
    { type: "response.created", response: { ...whole, status: "in_progress", output: [], usage: null } },
    ...item(0, reasoning, { summary: [] }, [
      { type: "response.reasoning_summary_part.added", summary_index: 0, part: { ...summary, text: "" } },
      ...deltas("reasoning_summary_text", SAID.reasoning, { summary_index: 0 }),
    ]),
    ...item(1, message, { content: [] }, [
      { type: "response.content_part.added", content_index: 0, part: { ...part, text: "" } },
      ...deltas("output_text", SAID.text, { content_index: 0 }),
    ]),
    ...calls.flatMap((call, index) =>
      item(2 + index, call, { arguments: "" }, deltas("function_call_arguments", call.arguments)),
    ),
    { type: "response.completed", response: whole },
  ];
  return respond(response, eventStream(events));
};

const gemini: Handler = ({ path }, response) => {
  const calls = SAID.calls.map(({ id, name, input }, index) => ({
    functionCall: { id, name, args: input },
    thoughtSignature: index === 0 ? SIGNATURE : undefined,
  }));
  const parts = [{ text: SAID.reasoning, thought: true }, ...halves(SAID.text).map((text) => ({ text })), ...calls];
  const counts = { promptTokenCount: 100, cachedContentTokenCount: 60 };
  const whole = (parts: object[]) => ({
    candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }],
    usageMetadata: { ...counts, candidatesTokenCount: 15, thoughtsTokenCount: 5, totalTokenCount: 120 },
  });
  if (!path.endsWith("alt=sse")) return respond(response, whole(parts));
  const chunks = parts.map((part) => ({
    candidates: [{ content: { role: "model", parts: [part] } }],
    usageMetadata: counts,
  }));
  return respond(response, eventStream([...chunks, whole([{ text: "" }])]));
};

export const PROVIDERS: Record<Api, Handler> = {
  "openai-chat": chat,
  "openai-responses": responses,
  anthropic,
  gemini,
};
