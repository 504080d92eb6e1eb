import { createParser } from "eventsource-parser";
import { apiKeyOf, type RemoteModel } from "../../catalog/model.ts";
import { type Call, type Message, partsOf, type ReplyEvent, type ReplyPart } from "../conversation.ts";
import { Failure, failureOf } from "../failure.ts";
import { isObject, type Json, objectOf, objectsOf, parseJson } from "../json.ts";
import type { ModelCall, Upstream } from "../model-call.ts";
import { type Protocol, serverEvent } from "../protocols/protocol.ts";
import { PROTOCOLS } from "../protocols/protocols.ts";
import type { WaitClock } from "../wait-clock.ts";
import { outgoingBody, type Policy } from "./outgoing.ts";
import { type Provider, readAll } from "./provider.ts";

/** A provider's model, as one unit or judge uses it. */
export class RemoteUpstream implements Upstream {
  readonly #model: RemoteModel;
  readonly #protocol: Protocol;
  readonly #provider: Provider;
  readonly #policy: Policy;
  readonly #clock: WaitClock;
  /** Replies by their first call. Providers want their signed reasoning back, and no other protocol can carry it. */
  readonly #signedTurns = new Map<string, ReplyPart[]>();

  constructor(model: RemoteModel, provider: Provider, policy: Policy, clock: WaitClock) {
    this.#model = model;
    this.#protocol = PROTOCOLS[model.api];
    this.#provider = provider;
    this.#policy = policy;
    this.#clock = clock;
  }

  async answer(call: ModelCall): Promise<void> {
    const { request, prompt } = call;
    const protocol = this.#protocol;
    const native = request.protocol === protocol;
    const body = native ? request.body : this.#translate(call);
    await this.#provider.send({
      model: this.#model,
      path: protocol.path,
      headers: protocol.headers(apiKeyOf(this.#model), native ? request.headers : {}),
      body: JSON.stringify(outgoingBody(body, protocol, this.#model, this.#policy, call.notice)),
      estimatedTokens: call.estimatedInput,
      signal: request.signal,
      clock: this.#clock,
      onSend: () => {
        call.silentSince = performance.now();
      },
      read: async (text, isStream) => {
        const passes = native && isStream === prompt.stream;
        if (isStream) await this.#readStream(text, call, passes);
        else this.#readWhole(await readAll(text), call, passes);
        const { tokens } = call.reply;
        return tokens && (tokens.inputTokens ?? 0) + (tokens.outputTokens ?? 0);
      },
      mayRetry: (failure) => {
        if (call.status) return false;
        call.restart(failure);
        return true;
      },
    });
    if (native) return;
    const { parts, unread } = call.reply;
    unread.forEach(this.#policy.drop);
    const [first] = partsOf(parts, "call");
    if (first && parts.some((part) => part.type !== "text" && part.native)) this.#signedTurns.set(keyOf(first), parts);
  }

  #translate({ prompt }: ModelCall): Json {
    prompt.unread.forEach(this.#policy.drop);
    const messages = prompt.messages.map((message) => this.#withSignatures(message));
    return this.#protocol.writeRequest({ ...prompt, messages }, this.#policy.drop);
  }

  #withSignatures(message: Message): Message {
    const [first] = partsOf(message.parts, "call");
    const signed = first && this.#signedTurns.get(keyOf(first));
    if (!signed) return message;
    const calls = partsOf(signed, "call");
    const parts = message.parts.map((part) =>
      part.type === "call" ? { ...part, native: calls.find(({ id }) => id === part.id)?.native } : part,
    );
    return { ...message, parts: [...partsOf(signed, "reasoning"), ...parts] };
  }

  #readWhole(raw: string, call: ModelCall, passes: boolean): void {
    const text = this.#provider.scrub(raw);
    const events = this.#protocol.readReply(this.#parse(text));
    if (!events) throw notAReply(text);
    if (passes) call.pass(text, events);
    else call.translate(events);
  }

  async #readStream(text: AsyncIterable<string>, call: ModelCall, passes: boolean): Promise<void> {
    const reader = this.#protocol.streamReader();
    const begunAt = performance.now();
    const take = (frame: string, events: ReplyEvent[]) => (passes ? call.pass(frame, events) : call.translate(events));
    let marked = false;
    const parser = createParser({
      onComment: () => call.prompt.stream && call.pass(":\n\n", []),
      onEvent: ({ event, data: raw }) => {
        const data = this.#provider.scrub(raw);
        marked ||= data.trim() === "[DONE]";
        if (marked || !data.trim()) return;
        const json = this.#parse(data, event);
        // The gateway always asks for usage, but a client that did not would stumble on a chunk without choices.
        const unasked = !call.prompt.streamUsage && json.usage && objectsOf(json.choices).length === 0;
        take(unasked ? "" : serverEvent(data, event && this.#provider.scrub(event)), reader.read(json));
      },
    });

    try {
      for await (const chunk of text) {
        call.silentSince = performance.now();
        parser.feed(chunk);
        if (marked || (call.reply.finish && !reader.end)) break;
        call.flush(performance.now() - begunAt);
      }
      parser.feed("\n\n");
    } catch (error) {
      if (!call.reply.finish) throw error;
    }
    take(marked ? serverEvent("[DONE]") : "", reader.end?.(marked) ?? []);
    if (!call.reply.finish) throw new Failure("broken", 502, "the stream ended before the reply did");
  }

  /** Throws if the text is an error, in any of the shapes that providers put inside a 200 reply. */
  #parse(text: string, event?: string): Json {
    const json = parseJson(text);
    const failed =
      event === "error" ||
      (isObject(json) &&
        (json.error ||
          [json.type, json.object, objectsOf(json.choices)[0]?.finish_reason].includes("error") ||
          objectOf(json.response).status === "failed"));
    if (failed) throw failureOf(200, text, this.#model);
    if (!isObject(json)) throw notAReply(text);
    return json;
  }
}

function keyOf({ id, name }: Call): string {
  return `${id} ${name}`;
}

function notAReply(text: string): Failure {
  return new Failure("broken", 502, `expected a model's reply, but got ${JSON.stringify(text.slice(0, 200))}`);
}
