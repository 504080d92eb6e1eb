/** The values that pass between the stages of `pipeline.ts`. */
import type { IncomingHttpHeaders } from "node:http";
import type { Model } from "../../catalog/models/model.ts";
import { awakeMs } from "../../support/clock.ts";
import type { Json } from "../../support/json.ts";
import { type Prompt, Reply } from "../protocols/conversation.ts";
import type { Protocol } from "../protocols/protocol.ts";
import type { Exchange } from "../record/exchanges.ts";
import { estimateInput } from "../record/usage.ts";
import type { CallFailure } from "./call-failure.ts";
import type { ReplyWriter } from "./reply-writer.ts";

export interface ClientRequest {
  readonly protocol: Protocol;
  readonly body: Json;
  readonly headers: IncomingHttpHeaders;
  /** Fires when nobody waits for the reply any more. */
  readonly signal: AbortSignal;
}

/** A request that has been read, and the model that is to answer it. */
export interface ModelCall extends ClientRequest {
  readonly model: Model;
  readonly prompt: Prompt;
  readonly estimatedInput: number;
  /** Whether the provider gets `body`, rather than a request that is written anew from `prompt`. */
  readonly isNative: boolean;
  /** Said to the model after the conversation. */
  readonly notice?: string;
  readonly startedAt: number;
}

/** What came of asking for a reply. */
export interface Answer {
  /** Of the last try, whole or not. */
  readonly reply: Reply;
  /** Why there is no reply to give: a `CallFailure`, the reason of the call's signal, or a request that we cannot handle. */
  readonly error?: unknown;
  /** Set if the request itself was refused, even if the call ended otherwise while that was being explained. */
  readonly refusal?: CallFailure;
  readonly failedTries: readonly FailedTry[];
  /** The recorded exchange that stood in for the model. */
  readonly replayed?: Exchange;
  /** How long the provider took over the last try, and for how much of that it had other units' calls too. */
  readonly providerMs: number;
  readonly sharedMs: number;
  /** How long it may have waited behind other units' calls: in the gateway, or at a provider that is known to have a limit. */
  readonly crowdedMs?: number;
  /** When the call joined its provider's queue, and when the provider was last asked or heard from. */
  readonly queuedAt?: number;
  readonly silentSince?: number;
}

export interface FailedTry {
  failure: CallFailure;
  reply: Reply;
}

/** Whatever answers model calls: a provider, or the script. */
export interface Upstream {
  /** Gives the reply to `writer` as it arrives. It may throw instead of answering only if it has sent nothing. */
  answer(call: ModelCall, writer: ReplyWriter): Promise<Answer>;
  /** Learns of a call that was answered from a recording, so that it can take over later. */
  follow(call: ModelCall, answer: Answer): void;
}

export function modelCallOf(
  request: ClientRequest,
  model: Model,
  prompt = request.protocol.readRequest(request.body),
): ModelCall {
  const isNative = request.protocol.api === model.api;
  return { ...request, model, prompt, estimatedInput: estimateInput(prompt), isNative, startedAt: awakeMs() };
}

/** For a call that no model was asked. */
export function unanswered(error: unknown, replayed?: Exchange): Answer {
  return { reply: new Reply(), error, failedTries: [], replayed, providerMs: 0, sharedMs: 0 };
}

/** One answer for a call that was asked again after `first` had ended in `failure`. */
export function joinTries(first: Answer, failure: CallFailure, second: Answer): Answer {
  return {
    ...second,
    failedTries: [...first.failedTries, { failure, reply: first.reply }, ...second.failedTries],
    queuedAt: first.queuedAt,
    silentSince: second.silentSince ?? first.silentSince,
  };
}
