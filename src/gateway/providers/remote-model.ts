import type { IncomingHttpHeaders } from "node:http";
import { apiKeyOf } from "../../catalog/models/credentials.ts";
import type { RemoteModel } from "../../catalog/models/model.ts";
import { awakeMs } from "../../support/clock.ts";
import type { Json } from "../../support/json.ts";
import type { AgentClock } from "../calls/agent-clock.ts";
import { CallFailure } from "../calls/call-failure.ts";
import {
  type Answer,
  type FailedTry,
  joinTries,
  type ModelCall,
  modelCallOf,
  type Upstream,
} from "../calls/model-call.ts";
import { NOWHERE, ReplyWriter } from "../calls/reply-writer.ts";
import { type Prompt, partsOf } from "../protocols/conversation.ts";
import type { Protocol } from "../protocols/protocol.ts";
import { PROTOCOLS } from "../protocols/protocols.ts";
import type { Images } from "../record/images.ts";
import { estimateTokens } from "../record/usage.ts";
import { RefusedBetas } from "./betas.ts";
import { type Concession, concessionsFor } from "./concessions.ts";
import { KeptTurns } from "./kept-turns.ts";
import { imposedBy, outgoingBody, type RequestRules } from "./outgoing.ts";
import type { Provider } from "./provider.ts";
import { readReply } from "./reply-reader.ts";

/** Of one call. Providers name one refused field at a time. */
const MOST_CONCESSIONS = 16;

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
  readonly #turns: KeptTurns;
  readonly #betas: RefusedBetas;
  /** Those that have helped. They are learnt for each unit, so that none depends on which units ran before it. */
  readonly #concessions = new Map<string, Concession>();

  constructor(model: RemoteModel, provider: Provider, setting: UpstreamSetting, clock: AgentClock) {
    this.model = model;
    this.protocol = PROTOCOLS[model.api];
    this.provider = provider;
    this.#setting = setting;
    this.#clock = clock;
    this.#turns = new KeptTurns(this.protocol);
    this.#betas = new RefusedBetas(model, setting.drop);
  }

  async answer(call: ModelCall, writer: ReplyWriter): Promise<Answer> {
    const { drop } = this.#setting;
    const body = this.#turns.restore(call.isNative ? call.body : this.#translate(call.prompt), call.notice, drop);
    const { answer, made } = await this.#concede(body, this.model, writer, (outgoing) =>
      this.#clock.chargeFor(this.#send(call, outgoing, writer)),
    );
    for (const concession of made) {
      this.#concessions.set(concession.name, concession);
      if (concession.loses) drop(concession.loses);
    }
    if (answer.error) return answer;
    this.#turns.keep(answer.reply.parts, call.notice);
    if (!call.isNative) answer.reply.unread.forEach(drop);
    return answer;
  }

  follow({ isNative, notice }: ModelCall, { replayed, reply }: Answer): void {
    if (replayed?.model !== this.model.name) return;
    // What was read back from another protocol has that protocol's signatures, which are the gateway's own.
    const shown = isNative ? reply.parts : reply.parts.map((part) => ({ ...part, native: undefined }));
    this.#turns.keep(replayed.signed ?? shown, notice);
  }

  sentFor({ isNative, body, headers, prompt, notice, estimatedInput }: ModelCall): Sent {
    return { source: isNative ? { body, headers } : { prompt }, notice, estimatedInput };
  }

  probeOf({ source, notice }: Sent): Probe {
    const request = "body" in source ? source : { body: this.#translate(source.prompt) };
    return { ...request, notice, model: this.model };
  }

  /** No harness sees its reply, and its time is not the agent's. */
  async probe(
    { body, headers = {}, notice, model = this.model }: Probe,
    { signal, ...options }: SendOptions & { signal: AbortSignal },
  ): Promise<{ call: ModelCall; answer: Answer; failure?: CallFailure }> {
    const call = { ...modelCallOf({ protocol: this.protocol, body, headers, signal }, this.model), notice };
    const writer = new ReplyWriter(call, NOWHERE);
    const sending = this.#concede(
      this.#turns.restore(body, notice, () => {}),
      model,
      writer,
      (outgoing) => this.#send(call, outgoing, writer, { ...options, model }),
    );
    const { answer } = await this.#clock.pauseFor(sending);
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

  #translate(prompt: Prompt): Json {
    const { drop } = this.#setting;
    if (prompt.continues) {
      throw new CallFailure("rejected", 400, `Previous response ${prompt.continues} was not found.`, "harness");
    }
    prompt.unread.forEach(drop);
    const flagsErrors = prompt.messages.some(({ parts }) => partsOf(parts, "result").some(({ failed }) => failed));
    if (flagsErrors) drop("error flag of a tool result");
    return this.protocol.writeRequest(prompt, drop);
  }

  /**
   * Sends a request, and again with each change that a refusal suggests. A change stays if the refusal then changes too,
   * and counts as `made` only if the request is no longer refused in the end.
   */
  async #concede(request: Json, model: RemoteModel, writer: ReplyWriter, send: (body: Json) => Promise<Answer>) {
    const { protocol } = this;
    const outgoing = outgoingBody(request, protocol, model, this.#setting);
    let body = this.#concessions.values().reduce((changed, { apply }) => apply(changed), outgoing);
    let answer = await send(body);
    const refusalIn = ({ error }: Answer) =>
      error instanceof CallFailure && error.kind === "rejected" && error.culprit === "provider" && !writer.hasBegun
        ? error
        : undefined;
    const made: Concession[] = [];
    let tries = 0;
    for (let refusal = refusalIn(answer); refusal; refusal = refusalIn(answer)) {
      const before = made.length;
      for (const concession of concessionsFor(refusal.message, body, protocol, imposedBy(model, protocol))) {
        const changed = concession.apply(body);
        if (JSON.stringify(changed) === JSON.stringify(body)) continue;
        if (++tries > MOST_CONCESSIONS) break;
        writer.restart();
        answer = joinTries(answer, refusal, await send(changed));
        if (refusalIn(answer)?.message === refusal.message) continue;
        made.push(concession);
        body = changed;
        break;
      }
      if (made.length === before) return { answer, made: [] };
    }
    return { answer, made };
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
      headers: protocol.headers(apiKeyOf(model), call.isNative ? call.headers : {}, body),
      body: protocol.toWire?.(body) ?? body,
      images: this.#setting.images,
      betas: this.#betas,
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
        const onChunk = () => (silentSince = awakeMs());
        await readReply(text, contentType, { call, model, protocol, secrets: provider.secrets, writer, onChunk });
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
}
