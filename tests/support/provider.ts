import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import type { ChatCompletionCreateParams } from "openai/resources/chat/completions";

export interface ProviderRequest {
  /** From 0, in order of arrival. */
  index: number;
  path: string;
  headers: IncomingHttpHeaders;
  body: ChatCompletionCreateParams & Record<string, unknown>;
}

interface ModelReply {
  text?: string;
  reasoning?: string;
  toolCalls?: { name: string; arguments: unknown; id?: string }[];
  finishReason?: string;
  /** Counted from the sizes of request and reply unless given. Null reports none. */
  usage?: { input: number; output: number; cached?: number } | null;
  /** Drops the connection before the reply is whole. */
  cut?: boolean;
}

interface ErrorReply {
  status: number;
  message?: string;
  headers?: Record<string, string>;
}

/** A string is a text reply. Return nothing after writing to `response` yourself, or to leave the call hanging. */
export type Answer = string | ModelReply | ErrorReply | undefined;
export type Handler = (request: ProviderRequest, response: ServerResponse) => Answer | Promise<Answer>;

export interface StandInProvider extends AsyncDisposable {
  /** For `base_url`; ends in /v1. */
  url: string;
  requests: ProviderRequest[];
  /** The sum of what it reported. */
  usage: { input: number; output: number; cached: number };
}

/** A Chat Completions server on loopback, which streams when asked to. `requests` are its calls, without those for its list of `models`. */
export async function startProvider(handler: Handler = () => "Done.", models: object[] = []): Promise<StandInProvider> {
  const requests: ProviderRequest[] = [];
  const usage = { input: 0, output: 0, cached: 0 };

  const server = createServer(async (incoming, response) => {
    if (incoming.method === "GET") return void response.end(JSON.stringify({ object: "list", data: models }));
    const body = (await json(incoming).catch(() => ({}))) as ProviderRequest["body"];
    const request = { index: requests.length, path: incoming.url ?? "", headers: incoming.headers, body };
    requests.push(request);
    const answer = await handler(request, response);
    if (answer === undefined) return;
    const reply = typeof answer === "string" ? { text: answer } : answer;
    if ("status" in reply) {
      response.writeHead(reply.status, { "content-type": "application/json", ...reply.headers });
      response.end(JSON.stringify({ error: { message: reply.message ?? `Stand-in error ${reply.status}` } }));
      return;
    }
    const reports = reply.usage !== null && !reply.cut && (!body.stream || body.stream_options?.include_usage);
    const counts = reports ? { cached: 0, ...(reply.usage ?? { input: size(body), output: size(reply) }) } : undefined;
    for (const key of ["input", "output", "cached"] as const) usage[key] += counts?.[key] ?? 0;
    send(response, request, reply, counts);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    requests,
    usage,
    async [Symbol.asyncDispose]() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}

function size(value: unknown): number {
  return Math.ceil(JSON.stringify(value).length / 4);
}

function send(
  response: ServerResponse,
  request: ProviderRequest,
  reply: ModelReply,
  counts?: StandInProvider["usage"],
) {
  const head = { id: `chatcmpl-${request.index}`, created: 0, model: request.body.model };
  const calls = reply.toolCalls?.map(({ id, name, arguments: input }, position) => ({
    id: id ?? `call_${request.index}_${position}`,
    type: "function",
    function: { name, arguments: typeof input === "string" ? input : JSON.stringify(input) },
  }));
  const finish_reason = reply.finishReason ?? (calls?.length ? "tool_calls" : "stop");
  const usage = counts && {
    prompt_tokens: counts.input,
    completion_tokens: counts.output,
    total_tokens: counts.input + counts.output,
    prompt_tokens_details: { cached_tokens: counts.cached },
  };
  const cutAfter = (text: string) => response.write(text, () => response.destroy());

  if (!request.body.stream) {
    const message = { role: "assistant", content: reply.text ?? null, reasoning_content: reply.reasoning };
    const choices = [{ index: 0, message: { ...message, tool_calls: calls }, finish_reason }];
    const text = JSON.stringify({ ...head, object: "chat.completion", choices, usage });
    response.writeHead(200, { "content-type": "application/json" });
    return reply.cut ? cutAfter(text.slice(0, 20)) : response.end(text);
  }

  const event = (fields: object) =>
    `data: ${JSON.stringify({ ...head, object: "chat.completion.chunk", ...fields })}\n\n`;
  const chunk = (delta: object, reason: string | null = null) =>
    event({ choices: [{ index: 0, delta, finish_reason: reason }] });
  const pieces = (text = "") => text.match(/.{1,16}/gsu) ?? [];
  const content = [
    chunk({ role: "assistant", content: "" }),
    ...pieces(reply.reasoning).map((piece) => chunk({ reasoning_content: piece })),
    ...pieces(reply.text).map((piece) => chunk({ content: piece })),
    ...(calls ?? []).flatMap((call, index) => [
      chunk({ tool_calls: [{ index, ...call, function: { name: call.function.name, arguments: "" } }] }),
      ...pieces(call.function.arguments).map((piece) =>
        chunk({ tool_calls: [{ index, function: { arguments: piece } }] }),
      ),
    ]),
  ].join("");
  response.writeHead(200, { "content-type": "text/event-stream" });
  if (reply.cut) return cutAfter(content);
  response.write(content);
  return response.end(`${chunk({}, finish_reason)}${usage ? event({ choices: [], usage }) : ""}data: [DONE]\n\n`);
}
