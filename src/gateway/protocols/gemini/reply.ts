import { isObject, type Json, objectOf, objectsOf, stringOf } from "../../../support/json.ts";
import {
  argumentsOf,
  type Call,
  type Finish,
  type Prompt,
  type Reply,
  type ReplyEvent,
  type ReplyPart,
  type Tokens,
  textParts,
} from "../conversation.ts";
import {
  type Failure,
  MADE_UP,
  newId,
  type StreamReader,
  type StreamWriter,
  serverEvent,
  tokenCount,
} from "../protocol.ts";
import { readCall } from "./request.ts";

const FINISH_REASONS: Record<Finish, string> = { stop: "STOP", length: "MAX_TOKENS", filtered: "SAFETY" };
const FILTERS = /SAFETY|RECITATION|BLOCKLIST|PROHIBITED|SPII|ARMOR|LANGUAGE/;
const STATUS_NAMES: Record<number, string> = {
  401: "UNAUTHENTICATED",
  403: "PERMISSION_DENIED",
  404: "NOT_FOUND",
  429: "RESOURCE_EXHAUSTED",
};

export function readReply(body: Json): ReplyEvent[] | undefined {
  const events = streamReader().read(body);
  if (events.some(({ type }) => type === "finish")) return events;
  return objectsOf(body.candidates).length > 0 ? [...events, { type: "finish", reason: "stop" }] : undefined;
}

/** Each chunk is a reply of its own, with whole calls. Counts may follow the one that finishes, hence `end`. */
export function streamReader(): StreamReader {
  return {
    read({ candidates, usageMetadata, promptFeedback }) {
      const { content, finishReason } = objectsOf(candidates).find(({ index }) => !index) ?? {};
      const events = [...objectsOf(objectOf(content).parts).flatMap(readPart), ...readUsage(objectOf(usageMetadata))];
      if (objectOf(promptFeedback).blockReason) return [...events, { type: "finish", reason: "filtered" }];
      if (!finishReason) return events;
      const reason =
        finishReason === "MAX_TOKENS" ? "length" : FILTERS.test(stringOf(finishReason)) ? "filtered" : "stop";
      return [...events, { type: "finish", reason }];
    },
    end: () => [],
  };
}

function readPart({ text, thought, functionCall, thoughtSignature, ...rest }: Json): ReplyEvent[] {
  const native = thoughtSignature ? { thoughtSignature } : undefined;
  if (isObject(functionCall)) {
    const { id, name, arguments: given } = readCall(functionCall, newId(MADE_UP));
    return [
      { type: "call", id, name, native },
      { type: "arguments", text: given },
    ];
  }
  if (thought) {
    const events: ReplyEvent[] = text ? [{ type: "reasoning", text: stringOf(text) }] : [];
    return native ? [...events, { type: "seal", native }] : events;
  }
  const [kind] = text === undefined ? Object.keys(rest) : [];
  if (kind) return [{ type: "unread", what: `content ${kind}` }];
  return [...textParts(stringOf(text)), ...(native ? [{ type: "mark" as const, native }] : [])];
}

/** It leaves out a count of zero, and counts thoughts apart from the reply. */
function readUsage(usage: Json): ReplyEvent[] {
  const prompt = tokenCount(usage.promptTokenCount);
  if (!prompt) return [];
  const reasoningTokens = tokenCount(usage.thoughtsTokenCount);
  const tokens: Tokens = {
    inputTokens: prompt + (tokenCount(usage.toolUsePromptTokenCount) ?? 0),
    cacheReadTokens: tokenCount(usage.cachedContentTokenCount),
    cacheWriteTokens: null,
    outputTokens: (tokenCount(usage.candidatesTokenCount) ?? 0) + (reasoningTokens ?? 0),
    reasoningTokens,
  };
  return [{ type: "usage", tokens }];
}

export function writeReply(reply: Reply, _prompt: Prompt, model: string): Json {
  const parts = reply.parts.filter((part) => part.type === "call" || part.text);
  return writeChunk(parts, { modelVersion: model, responseId: newId("") }, reply);
}

/** A call is held until it is whole. */
export function streamWriter(_prompt: Prompt, model: string): StreamWriter {
  const head = { modelVersion: model, responseId: newId("") };
  const held: Call[] = [];
  const chunk = (parts: ReplyPart[], whole?: Reply) => serverEvent(JSON.stringify(writeChunk(parts, head, whole)));
  return {
    write(event, reply) {
      const last = reply.parts.at(-1);
      if (event.type === "call" && last?.type === "call") held.push(last);
      return event.type === "text" || event.type === "reasoning" ? chunk([...held.splice(0), event]) : "";
    },
    end: (reply) => chunk(held.splice(0), reply),
  };
}

function writeChunk(parts: readonly ReplyPart[], head: Json, whole?: Reply): Json {
  const content = { role: "model", parts: parts.length > 0 ? parts.map(writePart) : [{ text: "" }] };
  const finishReason = whole && FINISH_REASONS[whole.finish ?? "stop"];
  return {
    candidates: [{ content, finishReason, index: 0 }],
    usageMetadata: whole?.tokens && writeUsage(whole.tokens),
    ...head,
  };
}

function writePart(part: ReplyPart): Json {
  if (part.type === "call") return { functionCall: { id: part.id, name: part.name, args: argumentsOf(part) } };
  return { text: part.text, thought: part.type === "reasoning" || undefined };
}

function writeUsage({ inputTokens, outputTokens, cacheReadTokens, reasoningTokens }: Tokens): Json {
  return {
    promptTokenCount: inputTokens ?? 0,
    cachedContentTokenCount: cacheReadTokens ?? undefined,
    candidatesTokenCount: Math.max(0, (outputTokens ?? 0) - (reasoningTokens ?? 0)),
    thoughtsTokenCount: reasoningTokens ?? undefined,
    totalTokenCount: (inputTokens ?? 0) + (outputTokens ?? 0),
  };
}

export function writeError({ status, message }: Failure): Json {
  const name = STATUS_NAMES[status] ?? (status >= 500 ? "UNAVAILABLE" : "INVALID_ARGUMENT");
  return { error: { code: status, message, status: name } };
}
