import { CallFailure } from "../calls/call-failure.ts";
import type { Answer, ModelCall } from "../calls/model-call.ts";
import type { Delivery, ReplyWriter } from "../calls/reply-writer.ts";
import type { Prompt } from "../protocols/conversation.ts";
import { isSigned } from "../providers/kept-turns.ts";
import type { Exchange } from "../record/exchanges.ts";
import { eventsOf, protocolOf } from "./recorded-calls.ts";

/** Writes the very bytes that the harness got before, unless it now asks in another form. */
export function repeatReply(call: ModelCall, exchange: Exchange, writer: ReplyWriter): void {
  const { rejection, culprit, status, failures, response, request, spent, tokens } = exchange;
  if (rejection) throw new CallFailure(rejection, status, failures.at(-1) ?? "", culprit).with({ body: response });

  const counted = tokens ?? spent?.usage;
  const events = [...eventsOf(exchange), ...(counted ? [{ type: "usage" as const, tokens: counted }] : [])];
  const isSameForm = protocolOf(exchange) === call.protocol && Boolean(request.stream) === call.prompt.stream;
  if (isSameForm) writer.pass(response, events);
  else writer.translate(events);
}

/** Whether it holds what only the provider that made it accepts: signed reasoning, or a stored reply's id. */
export function holdsForeignTurns({ messages, continues }: Prompt): boolean {
  return continues !== undefined || messages.some(({ parts }) => parts.some(({ type }) => type === "reasoning"));
}

/** What a later replay needs and the harness was not sent. */
export function notesOn(call: ModelCall, answer: Answer, { status, failure }: Delivery): Partial<Exchange> {
  const { replayed, reply, refusal, failedTries, providerMs, sharedMs } = answer;
  const hidesSignatures = (!call.isNative || reply.isIrregular) && isSigned(reply.parts);
  const isRepeatable = refusal && status >= 400 && (failure?.culprit === "agent" || failure?.culprit === "harness");
  return {
    providerMs,
    ...(sharedMs > 0 && { sharedMs }),
    ...(failedTries.length > 0 && { tokens: reply.tokens }),
    ...(hidesSignatures && { signed: reply.parts }),
    ...(replayed && { tokens: replayed.tokens, signed: replayed.signed }),
    ...(isRepeatable && {
      rejection: failure.kind,
      ...(failure.culprit === "harness" && { culprit: failure.culprit }),
    }),
  };
}
