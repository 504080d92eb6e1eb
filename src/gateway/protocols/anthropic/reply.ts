import { type Json, objectOf, objectsOf, stringOf } from "../../../support/json.ts";
import {
  argumentsOf,
  type Finish,
  type Prompt,
  type Reply,
  type ReplyEvent,
  type ReplyPart,
  type Tokens,
  textParts,
} from "../conversation.ts";
import { type Failure, namedEvent, newId, type StreamReader, type StreamWriter, tokenCount } from "../protocol.ts";

/** Clients expect thinking to be signed. It is never sent on to a provider that would check. */
const SIGNATURE = "dHJhbnNsYXRlZA==";
const TOO_LONG = "prompt is too long";
const STOP_REASONS: Record<Finish, string> = { stop: "end_turn", length: "max_tokens", filtered: "refusal" };
const ERROR_TYPES: Record<number, string> = {
  401: "authentication_error",
  402: "billing_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
  429: "rate_limit_error",
};

export function readReply(body: Json): ReplyEvent[] | undefined {
  if (!Array.isArray(body.content)) return undefined;
  const reader = new AnthropicReader();
  return [
    ...objectsOf(body.content).flatMap((content_block) => [
      { type: "content_block_start", content_block },
      { type: "content_block_stop" },
    ]),
    { type: "message_delta", delta: body, usage: body.usage },
    { type: "message_stop" },
  ].flatMap((data) => reader.read(data));
}

export class AnthropicReader implements StreamReader {
  #block: Json = {};
  #usage: Json = {};
  #stopReason = "";

  read(data: Json): ReplyEvent[] {
    switch (data.type) {
      case "message_start":
        return this.#count(objectOf(data.message).usage);
      case "content_block_start":
        this.#block = { ...objectOf(data.content_block) };
        return this.#open(this.#block);
      case "content_block_delta":
        return this.#extend(objectOf(data.delta));
      case "content_block_stop":
        return this.#close();
      case "message_delta":
        this.#stopReason = stringOf(objectOf(data.delta).stop_reason);
        return this.#count(data.usage);
      case "message_stop": {
        const isCut = /max_tokens|context_window/.test(this.#stopReason);
        return [{ type: "finish", reason: this.#stopReason === "refusal" ? "filtered" : isCut ? "length" : "stop" }];
      }
      default:
        return [];
    }
  }

  #open({ type, text, thinking, id, name }: Json): ReplyEvent[] {
    if (type === "text") return textParts(stringOf(text));
    if (type === "tool_use") return [{ type: "call", id: stringOf(id), name: stringOf(name) }];
    if (type === "thinking" || type === "redacted_thinking") return reasoningEvents(stringOf(thinking));
    return [{ type: "unread", what: `content ${stringOf(type)}` }];
  }

  #extend(delta: Json): ReplyEvent[] {
    const block = this.#block;
    for (const field of ["thinking", "signature"]) {
      if (field in delta) block[field] = stringOf(block[field]) + stringOf(delta[field]);
    }
    if (block.type === "tool_use" && delta.partial_json) {
      block.input = undefined;
      return [{ type: "arguments", text: stringOf(delta.partial_json) }];
    }
    return [...textParts(stringOf(delta.text)), ...reasoningEvents(stringOf(delta.thinking))];
  }

  #close(): ReplyEvent[] {
    const block = this.#block;
    this.#block = {};
    if (block.type === "thinking" || block.type === "redacted_thinking") return [{ type: "seal", native: block }];
    return block.type === "tool_use" && block.input ? [{ type: "arguments", text: JSON.stringify(block.input) }] : [];
  }

  /** Later counts replace earlier ones, and `input_tokens` leaves out what was cached. */
  #count(usage: unknown): ReplyEvent[] {
    const given = Object.entries(objectOf(usage)).filter(([key, value]) => value || this.#usage[key] === undefined);
    const counts = Object.assign(this.#usage, Object.fromEntries(given));
    const fresh = tokenCount(counts.input_tokens);
    const cacheReadTokens = tokenCount(counts.cache_read_input_tokens);
    const cacheWriteTokens = tokenCount(counts.cache_creation_input_tokens);
    const hourCacheWriteTokens = tokenCount(objectOf(counts.cache_creation).ephemeral_1h_input_tokens);
    const tokens: Tokens = {
      inputTokens: fresh === null ? null : fresh + (cacheReadTokens ?? 0) + (cacheWriteTokens ?? 0),
      cacheReadTokens,
      cacheWriteTokens,
      outputTokens: tokenCount(counts.output_tokens),
      reasoningTokens: tokenCount(objectOf(counts.output_tokens_details).thinking_tokens),
      ...(hourCacheWriteTokens && { hourCacheWriteTokens }),
    };
    return tokens.inputTokens || tokens.outputTokens ? [{ type: "usage", tokens }] : [];
  }
}

function reasoningEvents(text: string): ReplyEvent[] {
  return text ? [{ type: "reasoning", text }] : [];
}

export function writeReply(reply: Reply, _prompt: Prompt, model: string): Json {
  const content = reply.parts.filter((part) => part.type === "call" || part.text).map(writeBlock);
  return { ...emptyMessage(model), content, stop_reason: stopReason(reply), usage: writeUsage(reply.tokens) };
}

export function streamWriter(_prompt: Prompt, model: string): StreamWriter {
  let start = namedEvent("message_start", { message: emptyMessage(model) });
  let open: ReplyPart["type"] | undefined;
  let index = -1;

  const delta = (fields: Json) => namedEvent("content_block_delta", { index, delta: fields });
  const close = () => {
    const signature = open === "reasoning" ? delta({ type: "signature_delta", signature: SIGNATURE }) : "";
    const text = start + signature + (open ? namedEvent("content_block_stop", { index }) : "");
    start = "";
    open = undefined;
    return text;
  };
  const begin = (type: ReplyPart["type"], content_block: Json) => {
    if (open === type && type !== "call") return "";
    const closing = close();
    open = type;
    return closing + namedEvent("content_block_start", { index: ++index, content_block });
  };

  return {
    write(event) {
      switch (event.type) {
        case "text":
          return begin("text", { type: "text", text: "" }) + delta({ type: "text_delta", text: event.text });
        case "reasoning": {
          const opening = begin("reasoning", { type: "thinking", thinking: "", signature: "" });
          return opening + delta({ type: "thinking_delta", thinking: event.text });
        }
        case "call":
          return begin("call", { type: "tool_use", id: event.id, name: event.name, input: {} });
        case "arguments":
          return delta({ type: "input_json_delta", partial_json: event.text });
        default:
          return "";
      }
    },
    end(reply) {
      const stop = {
        delta: { stop_reason: stopReason(reply), stop_sequence: null },
        usage: writeUsage(reply.tokens),
      };
      return close() + namedEvent("message_delta", stop) + namedEvent("message_stop");
    },
  };
}

export function writeError({ kind, status, message: given }: Failure): Json {
  // By these words its clients know to compact.
  const message = kind === "overflow" && !given.includes(TOO_LONG) ? `${TOO_LONG}: ${given}` : given;
  const type = ERROR_TYPES[status] ?? (status >= 500 ? "api_error" : "invalid_request_error");
  return { type: "error", error: { type, message } };
}

function emptyMessage(model: string): Json {
  const stop = { stop_reason: null, stop_sequence: null, usage: writeUsage(undefined) };
  return { id: newId("msg_"), type: "message", role: "assistant", model, content: [], ...stop };
}

function writeBlock(part: ReplyPart): Json {
  if (part.type === "call") return { type: "tool_use", id: part.id, name: part.name, input: argumentsOf(part) };
  return part.type === "text"
    ? { type: "text", text: part.text }
    : { type: "thinking", thinking: part.text, signature: SIGNATURE };
}

function stopReason({ finish = "stop", parts }: Reply): string {
  return finish === "stop" && parts.some((part) => part.type === "call") ? "tool_use" : STOP_REASONS[finish];
}

function writeUsage(tokens: Tokens | undefined): Json {
  const read = tokens?.cacheReadTokens ?? 0;
  const written = tokens?.cacheWriteTokens ?? 0;
  return {
    input_tokens: Math.max(0, (tokens?.inputTokens ?? 0) - read - written),
    cache_read_input_tokens: read,
    cache_creation_input_tokens: written,
    output_tokens: tokens?.outputTokens ?? 0,
  };
}
