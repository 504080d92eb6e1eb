import type { IncomingHttpHeaders } from "node:http";
import { createParser } from "eventsource-parser";
import { apiKeyOf, type RemoteModel } from "../../catalog/model.ts";
import { awakeMs } from "../../support/clock.ts";
import { isObject, type Json, objectOf, objectsOf, parseJson } from "../../support/json.ts";
import { CallFailure, failureOf } from "../calls/call-failure.ts";
import { ModelCall, NOWHERE, type Upstream } from "../calls/model-call.ts";
import type { WaitClock } from "../calls/wait-clock.ts";
import type { Prompt } from "../protocols/conversation.ts";
import { type Protocol, serverEvent } from "../protocols/protocol.ts";
import { PROTOCOLS } from "../protocols/protocols.ts";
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
  /** Is told of each probe once it has ended, since it may have been paid for. */
  onProbe?(call: ModelCall): void;
}

/** A provider's model, as one unit or judge uses it. */
export class RemoteUpstream implements Upstream {
  readonly model: RemoteModel;
  readonly protocol: Protocol;
  readonly provider: Provider;
  readonly #setting: UpstreamSetting;
  readonly #clock: WaitClock;
  readonly #translator: Translator;

  constructor(model: RemoteModel, provider: Provider, setting: UpstreamSetting, clock: WaitClock) {
    this.model = model;
    this.protocol = PROTOCOLS[model.api];
    this.provider = provider;
    this.#setting = setting;
    this.#clock = clock;
    this.#translator = new Translator(this.protocol, setting.drop);
  }

  async answer(call: ModelCall): Promise<void> {
    call.handedOverAt ??= awakeMs();
    if (call.isNative) return this.#send(call, call.request.body);
    const prompt = this.#translator.acceptable(call.prompt);
    try {
      await this.#send(call, this.#translator.write(prompt));
      this.#translator.answered(call.reply);
    } catch (error) {
      if (call.status || !(error instanceof CallFailure) || !this.#translator.yieldsTo(error, prompt)) throw error;
      call.restart(error);
      return this.answer(call);
    }
  }

  follow({ replayed }: ModelCall): void {
    if (replayed?.signed && replayed.model === this.model.name)
      this.#translator.answered({ parts: replayed.signed, unread: [] });
  }

  sentFor({ isNative, request: { body, headers }, prompt, notice, estimatedInput }: ModelCall): Sent {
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
  ): Promise<{ call: ModelCall; failure?: CallFailure }> {
    const call = new ModelCall({ protocol: this.protocol, body, headers, sink: NOWHERE, signal }, this.model);
    call.notice = notice;
    try {
      await this.#clock.during(this.#send(call, body, { ...options, model }));
      return { call };
    } catch (failure) {
      if (failure instanceof CallFailure) return { call, failure };
      throw failure;
    } finally {
      this.#setting.onProbe?.(call);
    }
  }

  /** Holds back the provider's other calls for probes that say `isAlone`. The wait is not the agent's. */
  alone<Result>(probes: () => Promise<Result>): Promise<Result> {
    return this.#clock.during(this.provider.limits.crowd.alone(probes));
  }

  /** For a refusal that has proved to meet any request. */
  deny(failure: CallFailure): CallFailure {
    failure.kind = "denied";
    this.provider.noteFault(this.model, failure);
    return failure;
  }

  async #send(call: ModelCall, body: Json, { model = this.model, isAlone, expects }: SendOptions = {}): Promise<void> {
    const { request, prompt } = call;
    const { protocol, provider } = this;
    let sent: { at: number; sharedMs: number } | undefined;
    const sending = provider.send({
      model,
      path: protocol.path,
      headers: protocol.headers(apiKeyOf(model), call.isNative ? request.headers : {}),
      body: outgoingBody(body, protocol, model, this.#setting, call.notice),
      estimatedTokens: call.estimatedInput,
      signal: request.signal,
      clock: this.#clock,
      isAlone,
      onSend: () => {
        call.silentSince = awakeMs();
        sent = { at: call.silentSince, sharedMs: provider.limits.sharedMs };
      },
      read: async (text, contentType) => {
        const isStream = contentType.includes("event-stream") || (prompt.stream && !contentType.includes("json"));
        const passes = call.isNative && isStream === prompt.stream;
        if (isStream) await this.#readStream(text, call, passes);
        else this.#readWhole(await readAll(text), call, passes);
        const { tokens } = call.reply;
        return tokens && (tokens.inputTokens ?? 0) + (tokens.outputTokens ?? 0);
      },
      mayRetry: (failure) => {
        if (call.status || failure.status === expects) return false;
        call.restart(failure);
        return true;
      },
    });
    await sending.finally(() => {
      call.providerMs = Math.round(sent ? awakeMs() - sent.at : 0);
      call.sharedMs = Math.round(sent ? provider.limits.sharedMs - sent.sharedMs : 0);
    });
  }

  #readWhole(raw: string, call: ModelCall, passes: boolean): void {
    const text = this.provider.scrub(raw);
    const events = this.protocol.readReply(this.#parse(text));
    if (!events) throw notAReply(text);
    if (passes) call.pass(text, events);
    else call.translate(events);
  }

  async #readStream(text: AsyncIterable<string>, call: ModelCall, passes: boolean): Promise<void> {
    const reader = this.protocol.streamReader();
    const begunAt = awakeMs();
    const filter = new SplitKeyFilter(this.model);
    const take = (frame: Frame, isLast = frame.events.some(({ type }) => type === "finish")) => {
      for (const { name, data, events } of filter.push(frame, isLast)) {
        if (passes) call.pass(data && serverEvent(data, name), events);
        else call.translate(events);
      }
    };
    let marked = false;
    const parser = createParser({
      onComment: () => call.prompt.stream && call.pass(":\n\n", []),
      onEvent: ({ event, data: raw }) => {
        const data = this.provider.scrub(raw);
        marked ||= data.trim() === "[DONE]";
        if (marked || !data.trim()) return;
        const json = this.#parse(data, event);
        // The gateway always asks for usage, but a client that did not would stumble on a chunk without choices.
        const unasked = !call.prompt.streamUsage && json.usage && objectsOf(json.choices).length === 0;
        take({ name: event && this.provider.scrub(event), data: unasked ? "" : data, events: reader.read(json) });
      },
    });

    try {
      for await (const chunk of text) {
        call.silentSince = awakeMs();
        parser.feed(chunk);
        if (marked || (call.reply.finish && !reader.end)) break;
        call.flush(awakeMs() - begunAt);
      }
      parser.feed("\n\n");
    } catch (error) {
      if (!call.reply.finish) throw error;
    }
    take({ data: "", events: reader.end?.(marked) ?? [] }, true);
    if (marked && passes) call.pass(serverEvent("[DONE]"), []);
    if (!call.reply.finish) throw new CallFailure("broken", 502, "the stream ended before the reply did");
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
