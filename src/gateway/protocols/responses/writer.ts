import { type Json, stringOf } from "../../../support/json.ts";
import { argumentsOf, type Prompt, type Reply, type ReplyPart } from "../conversation.ts";
import { unixTime, writeError, writeUsage } from "../openai.ts";
import { type Failure, namedEvent, newId, type StreamWriter } from "../protocol.ts";

const INCOMPLETE_REASONS = { length: "max_output_tokens", filtered: "content_filter" };

export function writeReply(reply: Reply, prompt: Prompt, model: string): Json {
  const parts = reply.parts.filter((part) => part.type === "call" || part.text);
  const output = parts.map((part) => writeItem(part, newItemId(part), prompt));
  return writeResponse(reply, prompt, model, output);
}

/** Each item opens before its deltas, and closes before the next opens. */
export function streamWriter(prompt: Prompt, model: string): StreamWriter {
  const output: Json[] = [];
  let open: { part: ReplyPart; id: string } | undefined;
  let sequence = 0;

  const emit = (type: string, fields: Json) =>
    namedEvent(`response.${type}`, { sequence_number: sequence++, ...fields });
  const onItem = (type: string, fields: Json) => {
    const position =
      open?.part.type === "reasoning" ? { summary_index: 0 } : open?.part.type === "text" && { content_index: 0 };
    return emit(type, { item_id: open?.id, output_index: output.length, ...position, ...fields });
  };

  const start = (reply: Reply) => {
    if (sequence > 0) return "";
    const response = { ...writeResponse(reply, prompt, model, []), status: "in_progress", usage: null };
    return emit("created", { response }) + emit("in_progress", { response });
  };

  const begin = (part: ReplyPart) => {
    open = { part, id: newItemId(part) };
    const whole = writeItem(part, open.id, prompt);
    const blank = { content: [], summary: [], arguments: "", input: "", status: "in_progress" };
    const item = { ...whole, ...Object.fromEntries(Object.entries(blank).filter(([field]) => field in whole)) };
    const added = emit("output_item.added", { output_index: output.length, item });
    if (part.type === "text") return added + onItem("content_part.added", { part: outputText("") });
    return part.type === "call" ? added : added + onItem("reasoning_summary_part.added", { part: summaryText("") });
  };

  const lastEvents = (part: ReplyPart, item: Json): [string, Json][] => {
    if (part.type === "text") {
      return [
        ["output_text.done", { text: part.text, logprobs: [] }],
        ["content_part.done", { part: outputText(part.text) }],
      ];
    }
    if (part.type === "reasoning") {
      return [
        ["reasoning_summary_text.done", { text: part.text }],
        ["reasoning_summary_part.done", { part: summaryText(part.text) }],
      ];
    }
    if (item.type === "function_call") return [["function_call_arguments.done", { arguments: item.arguments }]];
    if (item.type === "tool_search_call") return [];
    // Free text can be taken out of its JSON wrapping only when that is whole.
    return [
      ["custom_tool_call_input.delta", { delta: item.input }],
      ["custom_tool_call_input.done", { input: item.input }],
    ];
  };

  const close = () => {
    if (!open) return "";
    const item = writeItem(open.part, open.id, prompt);
    const events = lastEvents(open.part, item).map(([type, fields]) => onItem(type, fields));
    open = undefined;
    return events.join("") + emit("output_item.done", { output_index: output.push(item) - 1, item });
  };

  return {
    write(event, reply) {
      const part = reply.parts.at(-1);
      if (!part || !(event.type === "call" || "text" in event)) return "";
      const opening = open?.part === part ? "" : start(reply) + close() + begin(part);
      if (event.type === "text") return opening + onItem("output_text.delta", { delta: event.text, logprobs: [] });
      if (event.type === "reasoning") return opening + onItem("reasoning_summary_text.delta", { delta: event.text });
      if (event.type === "call" || toolOf(part, prompt)?.form) return opening;
      return onItem("function_call_arguments.delta", { delta: event.text });
    },
    end(reply) {
      const closing = start(reply) + close();
      const response = writeResponse(reply, prompt, model, output);
      return closing + emit(stringOf(response.status), { response });
    },
  };
}

/** OpenAI's clients raise on the first event, and Codex reads the second. */
export function writeStreamError(failure: Failure): string {
  const error = { ...writeError(failure).error, code: writeError(failure).error.code ?? "server_error" };
  return (
    namedEvent("error", { code: error.code, message: error.message, param: null, error }) +
    namedEvent("response.failed", { response: { object: "response", status: "failed", output: [], error } })
  );
}

function writeResponse(reply: Reply, prompt: Prompt, model: string, output: Json[]): Json {
  const { finish = "stop" } = reply;
  reply.id ??= newId("resp_");
  return {
    id: reply.id,
    object: "response",
    created_at: unixTime(),
    model,
    status: finish === "stop" ? "completed" : "incomplete",
    error: null,
    incomplete_details: finish === "stop" ? null : { reason: INCOMPLETE_REASONS[finish] },
    output,
    parallel_tool_calls: prompt.parallelCalls ?? true,
    tool_choice: "auto",
    tools: [],
    usage: writeUsage(reply.tokens, "input", "output") ?? null,
  };
}

function writeItem(part: ReplyPart, id: string, prompt: Prompt): Json {
  const status = "completed";
  if (part.type === "text") return { id, type: "message", role: "assistant", status, content: [outputText(part.text)] };
  if (part.type === "reasoning") return { id, type: "reasoning", summary: [summaryText(part.text)] };
  const tool = toolOf(part, prompt);
  if (tool?.form === "search") {
    return {
      id,
      status,
      type: "tool_search_call",
      call_id: part.id,
      execution: "client",
      arguments: argumentsOf(part),
    };
  }
  const call = { id, status, call_id: part.id, name: part.name, ...tool?.member };
  return tool?.form
    ? { ...call, type: "custom_tool_call", input: stringOf(argumentsOf(part).input ?? part.arguments) }
    : { ...call, type: "function_call", arguments: part.arguments || "{}" };
}

function toolOf(part: ReplyPart, { tools }: Prompt) {
  return tools.find(({ name }) => part.type === "call" && name === part.name);
}

function newItemId({ type }: ReplyPart): string {
  return newId({ text: "msg_", reasoning: "rs_", call: "fc_" }[type]);
}

function outputText(text: string): Json {
  return { type: "output_text", text, annotations: [] };
}

function summaryText(text: string): Json {
  return { type: "summary_text", text };
}
