import type { Model } from "../../catalog/models/model.ts";
import { type Prompt, Reply, type ReplyEvent } from "../protocols/conversation.ts";
import type { Protocol, StreamWriter } from "../protocols/protocol.ts";
import type { CallFailure } from "./call-failure.ts";

/** Where a reply goes: an HTTP response, or a judge in this process. */
export interface Sink {
  writeHead(status: number, headers: Record<string, string>): unknown;
  write(text: string): unknown;
  end(text: string): unknown;
}

export const NOWHERE: Sink = { writeHead() {}, write() {}, end() {} };

/** What a client was sent. */
export interface Delivery {
  /** 0 if it was sent nothing. */
  status: number;
  text: string;
  /** The failure that it was told of. */
  failure?: CallFailure;
}

/** After this long the client is sent what there is, lest it time out; the call can then no longer be retried. */
const MAX_HOLD_MS = 20_000;

/** Sends one reply in its client's protocol. Nothing is sent until there is content, so a retry goes unseen. */
export class ReplyWriter {
  readonly #protocol: Protocol;
  readonly #prompt: Prompt;
  readonly #model: Model;
  readonly #sink: Sink;
  #reply = new Reply();
  #stream: StreamWriter | undefined;
  #held = "";
  #status = 0;
  #sent = "";

  constructor({ protocol, prompt, model }: { protocol: Protocol; prompt: Prompt; model: Model }, sink: Sink) {
    this.#protocol = protocol;
    this.#prompt = prompt;
    this.#model = model;
    this.#sink = sink;
  }

  /** What it has been given in the current try. */
  get reply(): Reply {
    return this.#reply;
  }

  /** Once the client has a part of one reply, it cannot be given another. */
  get hasBegun(): boolean {
    return this.#status !== 0;
  }

  get delivery(): Delivery {
    return { status: this.#status, text: this.#sent };
  }

  /** Takes events to be written in the client's protocol. */
  translate(events: readonly ReplyEvent[]): void {
    if (this.#prompt.stream) this.#stream ??= this.#protocol.streamWriter(this.#prompt, modelNameOf(this.#model));
    for (const event of events) {
      this.#reply.add(event);
      this.#held += this.#stream?.write(event, this.#reply) ?? "";
    }
  }

  /** Takes text that is already in the client's protocol, and the events read from it. */
  pass(text: string, events: readonly ReplyEvent[]): void {
    for (const event of events) this.#reply.add(event);
    this.#held += text;
  }

  /** A stream's end is held until its usage has come, because a client may hang up as soon as it sees the end. */
  flush(elapsedMs: number): void {
    if (!this.#prompt.stream || !this.#held || this.#reply.finish) return;
    if (this.#reply.parts.length > 0 || elapsedMs > MAX_HOLD_MS) this.#sink.write(this.#take(200));
  }

  /** Forgets a try that failed. */
  restart(): void {
    this.#reply = new Reply();
    this.#held = "";
    this.#stream = undefined;
  }

  finish(): Delivery {
    if (this.#stream) this.#held += this.#stream.end(this.#reply);
    else this.#held ||= JSON.stringify(this.#protocol.writeReply(this.#reply, this.#prompt, modelNameOf(this.#model)));
    this.#sink.end(this.#take(200));
    return this.delivery;
  }

  fail(failure: CallFailure): Delivery {
    const original = this.#protocol.api === this.#model.api ? failure.body : undefined;
    this.#held = this.hasBegun
      ? this.#protocol.writeStreamError(failure)
      : (original ?? JSON.stringify(this.#protocol.writeError(failure)));
    this.#sink.end(this.#take(failure.status));
    return { ...this.delivery, failure };
  }

  #take(status: number): string {
    if (!this.hasBegun) {
      this.#status = status;
      const type = status === 200 && this.#prompt.stream ? "text/event-stream" : "application/json";
      this.#sink.writeHead(status, { "content-type": type });
    }
    const text = this.#held;
    this.#sent += text;
    this.#held = "";
    return text;
  }
}

/** What harnesses are told, since many choose their prompts and tools by the provider's name for a model. */
export function modelNameOf(model: Model): string {
  return model.api === "scripted" ? model.name : model.model;
}
