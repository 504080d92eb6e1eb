/** What the dialects of Chat Completions have in common. Each message is one turn, so their indices are equal. */
import { isObject, type Json, objectOf, objectsOf, stringOf } from "../../../src/support/json.ts";
import { type Call, type Conversation, type Turn, turn } from "../conversation.ts";
import type { Dialect, Incoming } from "../dialect.ts";
import type { Usage } from "../tokens.ts";
import { dataEvent, now, parseArguments, pieces } from "../wire.ts";

/** The parts of a dialect that only depend on its entry, and on where in a message it reads reasoning. */
export function chatDialect(
  entry: Omit<Dialect["entry"], "api">,
  carriedBy: (message: Json) => unknown[],
): Pick<Dialect, "entry" | "modelOf" | "read"> {
  return {
    entry: { api: "openai-chat", ...entry },
    modelOf: ({ url, body }) => (url.pathname === `${entry.path}/chat/completions` ? stringOf(body.model) : undefined),
    read: ({ body }): Conversation => ({
      tools: functionsOf(body).map(({ name, description, parameters }) => ({
        name: stringOf(name),
        description: stringOf(description),
        parameters: objectOf(parameters),
      })),
      turns: messagesOf(body).map((message) => ({
        ...readMessage(message),
        carried: carriedBy(message).filter((value) => typeof value === "string"),
      })),
    }),
  };
}

function readMessage(message: Json): Turn {
  const { role, content } = message;
  const parts = objectsOf(content);
  return turn(role === "user" || role === "assistant" || role === "tool" ? role : "system", {
    text: typeof content === "string" ? content : parts.map(({ text }) => stringOf(text)).join(""),
    images: parts.filter(({ type }) => type === "image_url").length,
    calls: objectsOf(message.tool_calls).map((call) => {
      const { name, arguments: input } = objectOf(call.function);
      return { id: stringOf(call.id), name: stringOf(name), arguments: parseArguments(input) };
    }),
    callId: role === "tool" ? stringOf(message.tool_call_id) : undefined,
  });
}

export function messagesOf(body: Json): Json[] {
  return objectsOf(body.messages);
}

export function functionsOf(body: Json): Json[] {
  return objectsOf(body.tools).map((tool) => objectOf(tool.function));
}

export function forcesTool({ tool_choice }: Json): boolean {
  return tool_choice === "required" || isObject(tool_choice);
}

export function asksForUsage({ body }: Incoming): boolean {
  return objectOf(body.stream_options).include_usage === true;
}

export function wholeCall({ id, name, arguments: input }: Call) {
  return { id, type: "function", function: { name, arguments: JSON.stringify(input) } };
}

export function indexedCalls(calls: readonly Call[]): Json[] | undefined {
  return calls.length > 0 ? calls.map((call, index) => ({ index, ...wholeCall(call) })) : undefined;
}

/** Each call's name, and then its arguments in pieces, which also have the fields of `repeated`. */
export function callDeltas(calls: readonly Call[], repeated: Json = {}): Json[] {
  return calls.flatMap((call, index) =>
    [
      { ...wholeCall(call), function: { name: call.name, arguments: "" } },
      ...pieces(JSON.stringify(call.arguments)).map((piece) => ({ ...repeated, function: { arguments: piece } })),
    ].map((delta) => ({ tool_calls: [{ index, ...delta }] })),
  );
}

export function totals({ input, output }: Usage) {
  return { prompt_tokens: input, completion_tokens: output, total_tokens: input + output };
}

export function detailedTotals(usage: Usage) {
  return {
    ...totals(usage),
    prompt_tokens_details: { cached_tokens: usage.cached },
    completion_tokens_details: { reasoning_tokens: usage.reasoning },
  };
}

export interface ChatReply {
  /** The id, and whatever else the reply and each chunk begin with. */
  head: Json;
  /** What each choice has beside its message. */
  choice?: Json;
  message: Json;
  deltas: Json[];
  /** Sent with the reason for finishing. */
  lastDelta?: Json;
  /** By default `tool_calls` or `stop`. */
  finish?: string;
  usage: Json;
  /** In a stream: with the finish, in a chunk without choices if it was asked for, or in one with an empty choice. */
  usageIn: "finish" | "asked" | "trailer";
  /** A comment for streams, where other replies get blank lines. */
  keepAlive?: string;
}

export function writeChat(request: Incoming, reply: ChatReply): string | string[] {
  const { message, usage, usageIn, keepAlive } = reply;
  const head = { ...reply.head, created: now(), model: request.body.model };
  const finish_reason = reply.finish ?? (objectsOf(message.tool_calls).length > 0 ? "tool_calls" : "stop");
  if (!request.body.stream) {
    const choices = [{ index: 0, message: { role: "assistant", ...message }, ...reply.choice, finish_reason }];
    return (keepAlive ? "\n\n" : "") + JSON.stringify({ ...head, object: "chat.completion", choices, usage });
  }
  const chunk = (fields: Json) => dataEvent({ ...head, object: "chat.completion.chunk", ...fields });
  const choice = (delta: Json, reason: string | null = null) => ({
    choices: [{ index: 0, delta, ...reply.choice, finish_reason: reason }],
  });
  const comments = keepAlive ? [`: ${keepAlive}\n\n`] : [];
  return [
    ...comments,
    ...reply.deltas.flatMap((delta, index) =>
      index === 0 ? [chunk(choice({ role: "assistant", ...delta })), ...comments] : chunk(choice(delta)),
    ),
    chunk({ ...choice(reply.lastDelta ?? {}, finish_reason), ...(usageIn === "finish" && { usage }) }),
    ...(usageIn === "asked" && asksForUsage(request) ? [chunk({ choices: [], usage })] : []),
    ...(usageIn === "trailer" ? [chunk({ ...choice({ role: "assistant", content: "" }), usage })] : []),
    "data: [DONE]\n\n",
  ];
}
