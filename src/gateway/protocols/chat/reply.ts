import { isObject, type Json, objectOf, objectsOf, parseJson, stringOf } from "../../../support/json.ts";
import {
  type Call,
  type Finish,
  type Prompt,
  partsOf,
  type Reply,
  type ReplyEvent,
  reasoningOf,
  textOf,
  textParts,
} from "../conversation.ts";
import { readUsage, unixTime, writeUsage } from "../openai.ts";
import { newId, type StreamReader, type StreamWriter, serverEvent } from "../protocol.ts";
import { readCall, readContent, writeCall } from "./request.ts";

const FINISH_REASONS: Record<Finish, string> = { stop: "stop", length: "length", filtered: "content_filter" };

export function readReply(body: Json): ReplyEvent[] | undefined {
  const [choice] = objectsOf(body.choices);
  if (!isObject(choice?.message)) return undefined;
  const toolCalls = objectsOf(choice.message.tool_calls).map((call, index) => ({ ...call, index }));
  const delta = { ...choice.message, tool_calls: toolCalls };
  const reader = new ChatReader();
  return [...reader.read({ usage: body.usage, choices: [{ ...choice, index: 0, delta }] }), ...reader.end(true)];
}

interface OpenCall extends Call {
  index: unknown;
  announced: boolean;
  /** How much of `arguments` has not been passed on. */
  unsent: string;
}

/** Calls may arrive interleaved, so each is passed on only when the one before it is whole. */
export class ChatReader implements StreamReader {
  readonly #calls: OpenCall[] = [];
  #current = 0;
  #lateText = "";
  #thought: Json | undefined;
  #started = false;
  #finished = false;

  read(data: Json): ReplyEvent[] {
    const events = readUsage(data.usage ?? objectOf(data.x_groq).usage);
    const choice = objectsOf(data.choices).find(({ index }) => !index);
    if (!choice) return events;
    this.#started = true;
    const delta = objectOf(choice.delta);
    if (this.#calls.length === 0) events.push(...this.#readReasoning(delta));

    const text = textOf(readContent(delta.content, []), "") + stringOf(delta.refusal);
    if (this.#calls.length > 0) this.#lateText += text;
    else if (text) events.push(...this.#seal(), ...textParts(text));

    for (const call of objectsOf(delta.tool_calls)) this.#addToCall(call);
    if (this.#calls.length > 0) events.push(...this.#seal(), ...this.#release(false));
    if (choice.finish_reason) {
      this.#finished = true;
      const { finish_reason: given } = choice;
      events.push({
        type: "finish",
        reason: given === "content_filter" ? "filtered" : given === "length" ? given : "stop",
      });
    }
    return events;
  }

  end(marked: boolean): ReplyEvent[] {
    const events = [...this.#seal(), ...this.#release(true), ...textParts(this.#lateText)];
    return marked && this.#started && !this.#finished ? [...events, { type: "finish", reason: "stop" }] : events;
  }

  /** Kept under the provider's own field names, which is how it wants them back. */
  #readReasoning(delta: Json): ReplyEvent[] {
    const details = objectsOf(delta.reasoning_details);
    if (details.length > 0) {
      this.#thought ??= {};
      const earlier = this.#thought.reasoning_details;
      if (Array.isArray(earlier)) earlier.push(...details);
      else this.#thought.reasoning_details = details;
    }
    const field = delta.reasoning_content ? "reasoning_content" : "reasoning";
    const text = stringOf(delta[field]);
    if (!text) return [];
    this.#thought ??= {};
    this.#thought[field] = stringOf(this.#thought[field]) + text;
    return [{ type: "reasoning", text }];
  }

  #seal(): ReplyEvent[] {
    const native = this.#thought;
    this.#thought = undefined;
    return native ? [{ type: "seal", native }] : [];
  }

  /** `index` may be missing, constant or drifting, so a call starts at a new id, or a name at a new index or after a whole call. */
  #addToCall(delta: Json): void {
    const piece = readCall(delta);
    const candidates = piece.id ? this.#calls.filter(({ id }) => id === piece.id) : this.#calls;
    let call =
      candidates.findLast(({ index }) => index === delta.index) ?? (piece.name ? undefined : candidates.at(-1));
    const followsWhole = call && !piece.id && piece.name && piece.arguments && isObject(parseJson(call.arguments));
    if (!call || followsWhole) {
      call = {
        ...piece,
        id: piece.id || newId("call_"),
        arguments: "",
        index: delta.index,
        announced: false,
        unsent: "",
      };
      this.#calls.push(call);
    }
    call.name ||= piece.name;
    call.arguments += piece.arguments;
    call.unsent += piece.arguments;
    if (delta.extra_content) call.native = { extra_content: delta.extra_content };
  }

  #release(all: boolean): ReplyEvent[] {
    const events: ReplyEvent[] = [];
    for (const call of this.#calls.slice(this.#current)) {
      if (!call.name && !all) break;
      if (!call.announced) events.push({ type: "call", id: call.id, name: call.name, native: call.native });
      if (call.unsent) events.push({ type: "arguments", text: call.unsent });
      call.announced = true;
      call.unsent = "";
      if (!all && (call === this.#calls.at(-1) || !isObject(parseJson(call.arguments)))) break;
      this.#current++;
    }
    return events;
  }
}

export function writeReply(reply: Reply, _prompt: Prompt, model: string): Json {
  const calls = partsOf(reply.parts, "call").map(writeCall);
  const message = {
    role: "assistant",
    content: textOf(reply.parts, "") || (calls.length > 0 ? null : ""),
    refusal: null,
    reasoning_content: reasoningOf(reply.parts) || undefined,
    tool_calls: calls.length > 0 ? calls : undefined,
  };
  return {
    id: newId("chatcmpl-"),
    object: "chat.completion",
    created: unixTime(),
    model,
    choices: [{ index: 0, message, logprobs: null, finish_reason: finishReason(reply) }],
    usage: writeUsage(reply.tokens, "prompt", "completion"),
  };
}

export function streamWriter(prompt: Prompt, model: string): StreamWriter {
  const head = { id: newId("chatcmpl-"), object: "chat.completion.chunk", created: unixTime(), model };
  let role: string | undefined = "assistant";
  let index = -1;
  let lacksArguments = false;

  const chunk = (delta: Json, reason: string | null = null) => {
    const choices = [{ index: 0, delta: { role, ...delta }, finish_reason: reason }];
    role = undefined;
    return serverEvent(JSON.stringify({ ...head, choices }));
  };
  const addArguments = (text: string) => {
    lacksArguments = false;
    return chunk({ tool_calls: [{ index, function: { arguments: text } }] });
  };
  const closeCall = () => (lacksArguments ? addArguments("{}") : "");

  return {
    write(event) {
      if (event.type === "text") return chunk({ content: event.text });
      if (event.type === "reasoning") return chunk({ reasoning_content: event.text });
      if (event.type === "arguments") return addArguments(event.text);
      if (event.type !== "call") return "";
      const closing = closeCall();
      lacksArguments = true;
      const call = { index: ++index, id: event.id, type: "function", function: { name: event.name, arguments: "" } };
      return closing + chunk({ tool_calls: [call] });
    },
    end(reply) {
      const usage = prompt.streamUsage && writeUsage(reply.tokens, "prompt", "completion");
      const counts = usage ? serverEvent(JSON.stringify({ ...head, choices: [], usage })) : "";
      return closeCall() + chunk({}, finishReason(reply)) + counts + serverEvent("[DONE]");
    },
  };
}

function finishReason({ finish = "stop", parts }: Reply): string {
  return finish === "stop" && parts.some((part) => part.type === "call") ? "tool_calls" : FINISH_REASONS[finish];
}
