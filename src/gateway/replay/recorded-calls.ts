import { createParser } from "eventsource-parser";
import { partsOf, Reply, type ReplyEvent } from "../conversation.ts";
import { objectOf, parseJson } from "../json.ts";
import type { Protocol } from "../protocols/protocol.ts";
import { PROTOCOLS } from "../protocols/protocols.ts";
import type { Exchange } from "../record/exchanges.ts";
import { plainId } from "../record/threads.ts";
import { type CallSorter, embeddingQuestion, type Question, questionOf } from "./question.ts";

/** A call of an earlier attempt. */
export interface RecordedCall {
  exchange: Exchange;
  question: Question;
  /** Whether it got a whole reply. */
  isAnswered: boolean;
  /** As `matrix show` numbers it. Only an answered call to the unit's model has one. */
  step: number | undefined;
  stepsBefore: number;
  /** Its reply's text and the arguments of its tool calls. */
  said: string;
  /** For each of the question's inputs that is a result, the tool call that it answers. */
  origins: ({ step: number; tool: string } | undefined)[];
}

export function recordedCalls(exchanges: readonly Exchange[], sorter: CallSorter): RecordedCall[] {
  const toolCalls = new Map<string, { step: number; tool: string }>();
  let steps = 0;
  return exchanges.map((exchange) => {
    const { request, status } = exchange;
    const protocol = protocolOf(exchange);
    const question = protocol ? questionOf(request, protocol.readRequest(request), sorter) : embeddingQuestion(request);
    const origins = question.inputs.map(({ callId }) => (callId ? toolCalls.get(plainId(callId)) : undefined));
    const reply = new Reply();
    for (const event of eventsOf(exchange)) reply.add(event);
    const isAnswered = protocol ? reply.finish !== undefined : status === 200;
    const stepsBefore = steps;
    const step = isAnswered && question.role !== "auxiliary" ? ++steps : undefined;
    if (step) for (const { id, name } of partsOf(reply.parts, "call")) toolCalls.set(plainId(id), { step, tool: name });
    const said = reply.parts.map((part) =>
      part.type === "call" ? part.arguments : part.type === "text" ? part.text : "",
    );
    return { exchange, question, isAnswered, step, stepsBefore, said: said.join("\n"), origins };
  });
}

/** None for embeddings. */
export function protocolOf({ path }: Exchange): Protocol | undefined {
  return Object.values(PROTOCOLS).find((protocol) => protocol.path === path);
}

/** Reads the reply back from what the harness was sent. */
export function eventsOf(exchange: Exchange): ReplyEvent[] {
  const { status, request, response } = exchange;
  const protocol = protocolOf(exchange);
  if (!protocol || status !== 200) return [];
  if (!request.stream) return protocol.readReply(objectOf(parseJson(response))) ?? [];

  const reader = protocol.streamReader();
  const events: ReplyEvent[] = [];
  let marked = false;
  const onEvent = ({ data }: { data: string }) => {
    marked ||= data === "[DONE]";
    if (!marked) events.push(...reader.read(objectOf(parseJson(data))));
  };
  createParser({ onEvent }).feed(response);
  return [...events, ...(reader.end?.(marked) ?? [])];
}
