import type { IncomingHttpHeaders } from "node:http";
import { createParser } from "eventsource-parser";
import { apiKeyOf } from "../../catalog/models/credentials.ts";
import type { RemoteModel } from "../../catalog/models/model.ts";
import { awakeMs } from "../../support/clock.ts";
import { isObject, type Json, objectOf, objectsOf, parseJson } from "../../support/json.ts";
import type { AgentClock } from "../calls/agent-clock.ts";
import { CallFailure, failureOf } from "../calls/call-failure.ts";
import {
  type Answer,
  type FailedTry,
  joinTries,
  type ModelCall,
  modelCallOf,
  type Upstream,
} from "../calls/model-call.ts";
import { NOWHERE, ReplyWriter } from "../calls/reply-writer.ts";
import type { Prompt } from "../protocols/conversation.ts";
import { type Protocol, serverEvent } from "../protocols/protocol.ts";
import { PROTOCOLS } from "../protocols/protocols.ts";
import type { Images } from "../record/images.ts";
import { estimateTokens } from "../record/usage.ts";
import { outgoingBody, type RequestRules } from "./outgoing.ts";
import { type Provider, readAll } from "./provider.ts";
import { type Frame, SplitKeyFilter } from "./secrets.ts";
import { Translator } from "./translator.ts";

/** Finish reasons by which a server says that it, not the model, ended the reply. */
const INTERRUPTIONS: unknown[] = ["abort", "insufficient_system_resource", "network_error"];

/** As much of a call as it takes to send it again. It shares its content with the call, so keeping it costs little. */
export interface Sent {
  /** The request as it came, or the prompt if that is written anew for the provider. */
  source: { body: Json; headers: IncomingHttpHeaders } | { prompt: Prompt };
  notice: string | undefined;
  estimatedInput: number;
}

/** A request of the gateway's own, in the provider's protocol, before the entry's settings are put on it. */
export interface Probe {
  body: Json;
  headers?: IncomingHttpHeaders;
  notice?: string;
  model?: RemoteModel;
}

interface SendOptions {
  model?: RemoteModel;
  isAlone?: boolean;
  /** A status that answers the question, and so is not retried. */
  expects?: number;
}

export interface UpstreamSetting extends RequestRules {
  images?: Images;
  /** Is told of each probe once it has ended, since it may have been paid for. */
  onProbe?(call: ModelCall, answer: Answer): void;
}

/** A provider's model, as one unit or judge uses it. */
export class RemoteUpstream implements Upstream {
  readonly model: RemoteModel;
  readonly protocol: Protocol;
  readonly provider: Provider;
  readonly #setting: UpstreamSetting;
  readonly #clock: AgentClock;
  readonly #translator: Translator;

  constructor(model: RemoteModel, provider: Provider, setting: UpstreamSetting, clock: AgentClock) {
    this.model = model;
    this.protocol = PROTOCOLS[model.api];
    this.provider = provider;
    this.#setting = setting;
    this.#clock = clock;
    this.#translator = new Translator(this.protocol, setting.drop);
  }

  async answer(call: ModelCall, writer: ReplyWriter): Promise<Answer> {
    const send = (body: Json) => this.#clock.chargeFor(this.#send(call, body, writer));
    if (call.isNative) return send(call.body);
    const prompt = this.#translator.acceptable(call.prompt);
    const answer = await send(this.#translator.write(prompt));
    const { error } = answer;
    if (!error) this.#translator.answered(answer.reply);
    if (writer.hasBegun || !(error instanceof CallFailure) || !this.#translator.yieldsTo(error, prompt)) return answer;
    writer.restart();
    return joinTries(answer, error, await this.answer(call, writer));
  }

  follow(_call: ModelCall, { replayed }: Answer): void {
    if (replayed?.signed && replayed.model === this.model.name)
      this.#translator.answered({ parts: replayed.signed, unread: [] });
  }

  sentFor({ isNative, body, headers, prompt, notice, estimatedInput }: ModelCall): Sent {
    return { source: isNative ? { body, headers } : { prompt }, notice, estimatedInput };
  }

  probeOf({ source, notice }: Sent): Probe {
    const request =
      "body" in source ? source : { body: this.#translator.write(this.#translator.acceptable(source.prompt)) };
    return { ...request, notice, model: this.model };
  }

  /** No harness sees its reply, and its time is not the agent's. */
  async probe(
    { body, headers = {}, notice, model }: Probe,
    { signal, ...options }: SendOptions & { signal: AbortSignal },
  ): Promise<{ call: ModelCall; answer: Answer; failure?: CallFailure }> {
    const call = { ...modelCallOf({ protocol: this.protocol, body, headers, signal }, this.model), notice };
    const sending = this.#send(call, body, new ReplyWriter(call, NOWHERE), { ...options, model });
    const answer = await this.#clock.pauseFor(sending);
    this.#setting.onProbe?.(call, answer);
    if (answer.error instanceof CallFailure) return { call, answer, failure: answer.error };
    if (answer.error) throw answer.error;
    return { call, answer };
  }

  /** Holds back the provider's other calls for probes that say `isAlone`. The wait is not the agent's. */
  alone<Result>(probes: () => Promise<Result>): Promise<Result> {
    return this.#clock.pauseFor(this.provider.limits.crowd.alone(probes));
  }

  /** For a refusal that has proved to meet any request. */
  deny(failure: CallFailure): CallFailure {
    const denied = failure.with({ kind: "denied" });
    this.provider.noteFault(this.model, denied);
    return denied;
  }

  async #send(call: ModelCall, body: Json, writer: ReplyWriter, options: SendOptions = {}): Promise<Answer> {
    const { model = this.model, isAlone, expects } = options;
    const { protocol, provider } = this;
    const queuedAt = awakeMs();
    const failedTries: FailedTry[] = [];
    let sent: { at: number; sharedMs: number } | undefined;
    let crowdedMs = 0;
    let silentSince: number | undefined;
    const sending = provider.send({
      model,
      url: protocol.address(model, body),
      headers: protocol.headers(apiKeyOf(model), call.isNative ? call.headers : {}),
      body: outgoingBody(body, protocol, model, this.#setting, call.notice),
      images: this.#setting.images,
      estimatedTokens: call.estimatedInput,
      signal: call.signal,
      clock: this.#clock,
      isAlone,
      measured: {
        model: model.name,
        outputTokens: () => writer.reply.tokens?.outputTokens ?? estimateTokens(writer.reply.parts),
      },
      onQueued: (ms) => (crowdedMs += ms),
      onSend: () => {
        silentSince = awakeMs();
        sent = { at: silentSince, sharedMs: provider.limits.open.sharedMs };
      },
      read: async (text, contentType) => {
        const { stream } = call.prompt;
        const isStream = contentType.includes("event-stream") || (stream && !contentType.includes("json"));
        const passes = call.isNative && isStream === stream;
        if (isStream) await this.#readStream(text, call.prompt, writer, passes, () => (silentSince = awakeMs()));
        else this.#readWhole(await readAll(text), writer, passes);
        const { tokens } = writer.reply;
        return tokens && (tokens.inputTokens ?? 0) + (tokens.outputTokens ?? 0);
      },
      mayRetry: (failure) => {
        if (writer.hasBegun || failure.status === expects) return false;
        failedTries.push({ failure, reply: writer.reply });
        writer.restart();
        return true;
      },
    });
    const error: unknown = await sending.catch((error) => error);
    const providerMs = Math.round(sent ? awakeMs() - sent.at : 0);
    const sharedMs = Math.round(sent ? provider.limits.open.sharedMs - sent.sharedMs : 0);
    if (provider.limits.open.capacity.slots < Infinity) crowdedMs += sharedMs;
    return { reply: writer.reply, error, failedTries, providerMs, sharedMs, crowdedMs, queuedAt, silentSince };
  }

  #readWhole(raw: string, writer: ReplyWriter, passes: boolean): void {
    const text = this.provider.scrub(raw);
    const events = this.protocol.readReply(this.#parse(text));
    if (!events) throw notAReply(text);
    if (passes) writer.pass(text, events);
    else writer.translate(events);
  }

  async #readStream(
    text: AsyncIterable<string>,
    prompt: Prompt,
    writer: ReplyWriter,
    passes: boolean,
    onChunk: () => void,
  ): Promise<void> {
    const reader = this.protocol.streamReader();
    const begunAt = awakeMs();
    const filter = new SplitKeyFilter(this.model);
    const take = (frame: Frame, isLast = frame.events.some(({ type }) => type === "finish")) => {
      for (const { name, data, events } of filter.push(frame, isLast)) {
        if (passes) writer.pass(data && serverEvent(data, name), events);
        else writer.translate(events);
      }
    };
    let marked = false;
    const parser = createParser({
      onComment: () => prompt.stream && writer.pass(":\n\n", []),
      onEvent: ({ event, data: raw }) => {
        const data = this.provider.scrub(raw);
        marked ||= data.trim() === "[DONE]";
        if (marked || !data.trim()) return;
        const json = this.#parse(data, event);
        // The gateway always asks for usage, but a client that did not would stumble on a chunk without choices.
        const unasked = !prompt.streamUsage && json.usage && objectsOf(json.choices).length === 0;
        take({ name: event && this.provider.scrub(event), data: unasked ? "" : data, events: reader.read(json) });
      },
    });

    try {
      for await (const chunk of text) {
        onChunk();
        parser.feed(chunk);
        if (marked || (writer.reply.finish && !reader.end)) break;
        writer.flush(awakeMs() - begunAt);
      }
      parser.feed("\n\n");
    } catch (error) {
      if (!writer.reply.finish) throw error;
    }
    take({ data: "", events: reader.end?.(marked) ?? [] }, true);
    if (marked && passes) writer.pass(serverEvent("[DONE]"), []);
    if (!writer.reply.finish) throw new CallFailure("broken", 502, "the stream ended before the reply did");
  }

  /** Throws if the text is an error, in any of the shapes that providers put inside a 200 reply. */
  #parse(text: string, event?: string): Json {
    const json = parseJson(text);
    const reason = objectsOf(objectOf(json).choices)[0]?.finish_reason;
    if (INTERRUPTIONS.includes(reason)) throw new CallFailure("broken", 502, `the reply was cut short: ${reason}`);
    const failed =
      event === "error" ||
      (isObject(json) &&
        (json.error ||
          [json.type, json.object, reason].includes("error") ||
          objectOf(json.response).status === "failed"));
    if (failed) throw failureOf(200, text, this.model);
    if (!isObject(json)) throw notAReply(text);
    return json;
  }
}

function notAReply(text: string): CallFailure {
  return new CallFailure("broken", 502, `expected a model's reply, but got ${JSON.stringify(text.slice(0, 200))}`);
}
