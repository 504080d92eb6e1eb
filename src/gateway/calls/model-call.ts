import type { IncomingHttpHeaders } from "node:http";
import type { Model } from "../../catalog/model.ts";
import { awakeMs } from "../../support/clock.ts";
import type { Json } from "../../support/json.ts";
import { type Prompt, Reply, type ReplyEvent } from "../protocols/conversation.ts";
import type { Protocol, StreamWriter } from "../protocols/protocol.ts";
import type { Exchange } from "../record/exchanges.ts";
import type { Usage } from "../record/trajectory.ts";
import { estimateInput, estimateTokens, priced, totalUsage, UNKNOWN_TOKENS } from "../record/usage.ts";
import type { CallFailure } from "./call-failure.ts";

/** Where a reply goes: an HTTP response, or a judge in this process. */
export interface Sink {
  writeHead(status: number, headers: Record<string, string>): unknown;
  write(text: string): unknown;
  end(text: string): unknown;
}

export const NOWHERE: Sink = { writeHead() {}, write() {}, end() {} };

export interface ClientRequest {
  protocol: Protocol;
  body: Json;
  headers: IncomingHttpHeaders;
  sink: Sink;
  /** Fires when nobody waits for the reply any more. */
  signal: AbortSignal;
}

/** Whatever answers model calls: a provider, or the script. */
export interface Upstream {
  /** Fills the call with a whole reply, or throws a `CallFailure`, or the reason of the call's signal. */
  answer(call: ModelCall): Promise<void>;
  /** Learns of a call that was answered from a recording, so that it can take over later. */
  follow(call: ModelCall): void;
}

/** After this long the client is sent what there is, lest it time out; the call can then no longer be retried. */
const MAX_HOLD_MS = 20_000;

/** One request and its reply, on the client's side. Nothing is sent until there is content, so a retry goes unseen. */
export class ModelCall {
  readonly request: ClientRequest;
  readonly model: Model;
  readonly startedAt = awakeMs();
  readonly prompt: Prompt;
  #estimatedInput: number | undefined;
  /** Said to the model after the conversation. */
  notice: string | undefined;
  reply = new Reply();
  /** Whether the request goes to the provider as it came, rather than being written anew. */
  isNative: boolean;
  /** The recorded exchange that answers it, if one does. */
  replayed: Exchange | undefined;
  /** Since when its provider has had it, queue included. A replay may have held it before. */
  handedOverAt: number | undefined;
  /** How long its provider took over its last try, and for how much of that the provider had other units' calls too. */
  providerMs = 0;
  sharedMs = 0;
  /** Set if the provider has refused it. */
  refusal: CallFailure | undefined;
  /** Tries that failed before this one. */
  readonly failedTries: { failure: CallFailure; reply: Reply }[] = [];
  /** When the provider was last asked or heard from, while it owes a reply. */
  silentSince: number | undefined;
  /** What the client was sent. The status is 0 until then. */
  status = 0;
  sent = "";
  #held = "";
  #writer: StreamWriter | undefined;

  constructor(request: ClientRequest, model: Model) {
    this.request = request;
    this.model = model;
    this.isNative = request.protocol.api === model.api;
    this.prompt = request.protocol.readRequest(request.body);
  }

  get estimatedInput(): number {
    this.#estimatedInput ??= estimateInput(this.prompt);
    return this.#estimatedInput;
  }

  /** Takes events to be written in the client's protocol. */
  translate(events: readonly ReplyEvent[]): void {
    if (this.prompt.stream) this.#writer ??= this.request.protocol.streamWriter(this.prompt, this.#modelName);
    for (const event of events) {
      this.reply.add(event);
      this.#held += this.#writer?.write(event, this.reply) ?? "";
    }
  }

  /** Takes text that is already in the client's protocol, and the events read from it. */
  pass(text: string, events: readonly ReplyEvent[]): void {
    for (const event of events) this.reply.add(event);
    this.#held += text;
  }

  /** A stream's end is held until its usage has come, because a client may hang up as soon as it sees the end. */
  flush(elapsedMs: number): void {
    if (!this.prompt.stream || !this.#held || this.reply.finish) return;
    if (this.reply.parts.length > 0 || elapsedMs > MAX_HOLD_MS) this.request.sink.write(this.#take(200));
  }

  restart(failure: CallFailure): void {
    this.failedTries.push({ failure, reply: this.reply });
    this.reply = new Reply();
    this.#held = "";
    this.#writer = undefined;
  }

  finish(): void {
    if (this.#writer) this.#held += this.#writer.end(this.reply);
    else this.#held ||= JSON.stringify(this.request.protocol.writeReply(this.reply, this.prompt, this.#modelName));
    this.request.sink.end(this.#take(200));
  }

  fail(failure: CallFailure): void {
    const { protocol, sink } = this.request;
    const original = protocol.api === this.model.api ? failure.body : undefined;
    this.#held = this.status
      ? protocol.writeStreamError(failure)
      : (original ?? JSON.stringify(protocol.writeError(failure)));
    sink.end(this.#take(failure.status));
  }

  get #modelName(): string {
    return modelNameOf(this.model);
  }

  #take(status: number): string {
    if (!this.status) {
      this.status = status;
      const type = status === 200 && this.prompt.stream ? "text/event-stream" : "application/json";
      this.request.sink.writeHead(status, { "content-type": type });
    }
    const text = this.#held;
    this.sent += text;
    this.#held = "";
    return text;
  }
}

/** What harnesses are told, since many choose their prompts and tools by the provider's name for a model. */
export function modelNameOf(model: Model): string {
  return model.api === "scripted" ? model.name : model.model;
}

/** A whole reply without counts is unknown usage. A broken one adds only what the provider reported for it. */
export function usagesOf({ reply, failedTries, model, replayed }: ModelCall): Usage[] {
  if (replayed?.spent) return [replayed.spent.usage];
  return [...failedTries.map((failed) => failed.reply), reply]
    .filter(({ tokens, finish }) => tokens || finish)
    .map(({ tokens }) => priced(tokens ?? UNKNOWN_TOKENS, model));
}

/** `chargedUsd` counts against the run's money, and is an estimate where the provider did not count. */
export function spentOn(call: ModelCall): { usage: Usage; chargedUsd: number } {
  const usage = totalUsage(usagesOf(call));
  const charged = call.reply.parts.length > 0 || call.reply.finish ? chargeFor(call).costUsd : 0;
  return { usage, chargedUsd: Math.max(usage.costUsd ?? 0, charged ?? 0) };
}

/** For limits. Estimates stand in where the provider does not count, so that they still hold. */
export function chargeFor({ reply, estimatedInput, model, replayed }: ModelCall): Usage {
  const inputTokens = reply.tokens?.inputTokens ?? estimatedInput;
  const outputTokens = reply.tokens?.outputTokens ?? estimateTokens(reply.parts);
  const charge = priced({ ...UNKNOWN_TOKENS, ...reply.tokens, inputTokens, outputTokens }, model);
  // Another model, with other prices, may have taken over since.
  return replayed && replayed.model !== model.name
    ? { ...charge, costUsd: replayed.spent?.usage.costUsd ?? null }
    : charge;
}
