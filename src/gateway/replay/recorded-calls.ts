import { createParser } from "eventsource-parser";
import { objectOf, parseJson } from "../../support/json.ts";
import { partsOf, Reply, type ReplyEvent } from "../protocols/conversation.ts";
import type { Protocol } from "../protocols/protocol.ts";
import { PROTOCOLS } from "../protocols/protocols.ts";
import type { Exchange } from "../record/exchanges.ts";
import { plainId } from "../record/threads.ts";
import type { Trajectory } from "../record/trajectory.ts";
import { TrajectoryBuilder } from "../record/trajectory-builder.ts";
import { UNKNOWN_TOKENS } from "../record/usage.ts";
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
    const reply = replyIn(exchange);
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

/** For an attempt that was killed before it could save its own. It lacks what only the gateway's tools and proxy saw. */
export function trajectoryFrom(exchanges: readonly Exchange[], taskPrompt: string): Trajectory {
  const builder = new TrajectoryBuilder(taskPrompt);
  for (const exchange of exchanges) {
    const { call: number, request, startMs, durationMs, spent } = exchange;
    const prompt = protocolOf(exchange)?.readRequest(request);
    if (!prompt || spent?.auxiliary) continue;
    const [thread, reply] = [builder.asked(prompt), replyIn(exchange)];
    const usage = spent?.usage ?? { ...UNKNOWN_TOKENS, costUsd: null };
    if (reply.finish) builder.answered({ number, thread, prompt, reply, startMs, durationMs, usage });
  }
  return builder.build().trajectory;
}

function replyIn(exchange: Exchange): Reply {
  const reply = new Reply();
  for (const event of eventsOf(exchange)) reply.add(event);
  return reply;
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
