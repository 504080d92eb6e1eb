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
  const given = choice.message.tool_calls ?? [];
  const toolCalls = objectsOf(given).map((call, index) => ({ ...call, index }));
  const delta = { ...choice.message, tool_calls: toolCalls };
  const reader = new ChatReader();
  const isPlain =
    choice === objectOf(Array.isArray(body.choices) && body.choices[0]) &&
    Array.isArray(given) &&
    given.length === toolCalls.length &&
    toolCalls.every((call: Json) => call.custom || typeof objectOf(call.function).arguments === "string");
  return [
    ...(isPlain ? [] : [{ type: "irregular" as const }]),
    ...reader.read({ usage: body.usage, choices: [{ ...choice, index: 0, delta }] }),
    ...reader.end(true),
  ];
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
  /** All so far, under the provider's own field names, which is how it wants them back. */
  readonly #thought: Json = {};
  #isSealed = true;
  #started = false;
  #finished = false;

  read(data: Json): ReplyEvent[] {
    const events = readUsage(data.usage ?? objectOf(data.x_groq).usage);
    const choice = objectsOf(data.choices).find(({ index }) => !index);
    if (!choice) return events;
    this.#started = true;
    const delta = objectOf(choice.delta);
    if (this.#isIrregular(delta)) events.push({ type: "irregular" });
    const reasoning = this.#readReasoning(delta);
    if (reasoning && this.#calls.length === 0) events.push({ type: "reasoning", text: reasoning });

    const text = textOf(readContent(delta.content, []), "") + stringOf(delta.refusal);
    if (this.#calls.length > 0) this.#lateText += text;
    else if (text) events.push(...this.#seal(), ...textParts(text));

    const pieces = objectsOf(delta.tool_calls);
    if (pieces.length > 0 && this.#calls.length === 0) events.push(...this.#seal());
    for (const piece of pieces) this.#addToCall(piece);
    events.push(...this.#release(false));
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
    const events = [...this.#release(true), ...this.#seal(), ...textParts(this.#lateText)];
    return marked && this.#started && !this.#finished ? [...events, { type: "finish", reason: "stop" }] : events;
  }

  /** Once a part has been held back, the client has it already, and the reply cannot be written anew from there. */
  #isIrregular({ content, tool_calls }: Json): boolean {
    if (this.#lateText || this.#current < this.#calls.length - 1) return false;
    let next = this.#calls.length;
    const isRegular = ({ id, index, type, function: given, custom }: Json) => {
      const { name, arguments: text = "" } = objectOf(given);
      if (typeof (text ?? "") !== "string") return false;
      const continues = this.#calls.some((call) => call.index === index && (id ? id === call.id : !name));
      const opens = () => index === next++ && stringOf(id) && (custom || (type === "function" && stringOf(name)));
      return continues || opens();
    };
    const calls = tool_calls ?? [];
    const areCalls = Array.isArray(calls) && calls.every((call) => isObject(call) && isRegular(call));
    return typeof (content ?? "") !== "string" || !areCalls;
  }

  #readReasoning(delta: Json): string {
    const thought = this.#thought;
    const details = objectsOf(delta.reasoning_details);
    if (details.length > 0) thought.reasoning_details = joinDetails(objectsOf(thought.reasoning_details), details);
    if (delta.extra_content) thought.extra_content = delta.extra_content;
    const inContent = objectsOf(delta.content).map(({ thinking }) => textOf(readContent(thinking, []), ""));
    const fields = {
      reasoning_content: delta.reasoning_content,
      reasoning: delta.reasoning,
      thinking: inContent.join(""),
    };
    const [field, text] = Object.entries(fields).find(([, value]) => stringOf(value)) ?? [];
    if (field) thought[field] = stringOf(thought[field]) + text;
    if (field || details.length > 0 || delta.extra_content) this.#isSealed = false;
    return stringOf(text);
  }

  #seal(): ReplyEvent[] {
    if (this.#isSealed) return [];
    this.#isSealed = true;
    return [{ type: "seal", native: { ...this.#thought } }];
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

/** OpenRouter streams one block of reasoning in many pieces, and its signature holds only for the whole. */
function joinDetails(blocks: Json[], pieces: Json[]): Json[] {
  for (const piece of pieces) {
    const last = blocks.at(-1);
    const field = piece.type === "reasoning.summary" ? "summary" : piece.type === "reasoning.text" && "text";
    if (field && last && last.type === piece.type && last.index === piece.index && !last.signature) {
      const given = Object.fromEntries(Object.entries(piece).filter(([, value]) => value));
      blocks.splice(-1, 1, { ...last, ...given, [field]: stringOf(last[field]) + stringOf(piece[field]) });
    } else blocks.push(piece);
  }
  return blocks;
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
    write(event, reply) {
      if (event.type === "text") return chunk({ content: event.text });
      if (event.type === "reasoning") return chunk({ reasoning_content: event.text });
      if (event.type !== "call" && event.type !== "arguments") return "";
      const closing = event.type === "call" ? closeCall() : "";
      // Earlier calls may have been passed on as they came.
      index = partsOf(reply.parts, "call").length - 1;
      if (event.type === "arguments") return addArguments(event.text);
      lacksArguments = true;
      const call = { index, id: event.id, type: "function", function: { name: event.name, arguments: "" } };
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
