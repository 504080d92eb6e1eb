import { type Json, objectOf, parseJson } from "../../support/json.ts";
import type { Usage } from "../record/trajectory.ts";

/** The one internal form of a model call, which every protocol is read into and written from. */
export interface Prompt {
  messages: Message[];
  /** The id of a reply whose history comes before `messages`. */
  continues?: string;
  tools: Tool[];
  toolChoice?: "auto" | "none" | "required" | { name: string };
  parallelCalls?: boolean;
  maxTokens?: number;
  temperature?: number;
  topP?: number;
  stop?: string[];
  effort?: string;
  /** Asks for JSON, of any shape if there is no schema. */
  output?: { name?: string; schema?: Json; strict?: boolean };
  stream: boolean;
  /** Whether the client expects token counts in its stream. */
  streamUsage: boolean;
  /** What the request holds that this form cannot. */
  unread: string[];
}

export interface Tool {
  name: string;
  description: string;
  parameters: Json;
  strict?: boolean;
  /** Unless a plain function: one whose free text travels as the argument `input`, or one that loads more tools. */
  form?: "freeform" | "search";
  /** For a tool offered in a group: the two names that `name` joins. */
  member?: { namespace: string; name: string };
}

export interface Message {
  role: "system" | "user" | "assistant";
  parts: Part[];
}

/** In a reply, `native` holds what the provider wants back on later turns, such as a signature. */
export type Text = { type: "text"; text: string; native?: Json };
export type Image = { type: "image"; url: string };
type Reasoning = { type: "reasoning"; text: string; native?: Json };
export type Call = { type: "call"; id: string; name: string; arguments: string; native?: Json };
export type Result = { type: "result"; id: string; content: (Text | Image)[]; failed?: boolean };
export type ReplyPart = Text | Reasoning | Call;
export type Part = ReplyPart | Image | Result;

export interface Tokens extends Omit<Usage, "costUsd"> {
  /** The part of the cache writes that is kept for an hour, which costs more. */
  hourCacheWriteTokens?: number;
  /** What the provider says that the call cost. */
  reportedUsd?: number;
}
export type Finish = "stop" | "length" | "filtered";

/** A reply as it arrives. Parts never interleave: `arguments` extend the latest call, `seal` ends a reasoning part. */
export type ReplyEvent =
  | Text
  | { type: "reasoning"; text: string }
  | { type: "seal"; native: Json }
  /** Ends a text, as `seal` ends reasoning. */
  | { type: "mark"; native: Json }
  | { type: "call"; id: string; name: string; native?: Json }
  | { type: "arguments"; text: string }
  | { type: "id"; id: string }
  | { type: "usage"; tokens: Tokens }
  | { type: "finish"; reason: Finish }
  /** From here on the reply has a form that the protocol's clients may not read, so it is written anew for them. */
  | { type: "irregular" }
  | { type: "unread"; what: string };

export class Reply {
  readonly parts: ReplyPart[] = [];
  readonly unread: string[] = [];
  /** By which a later call can continue from it. */
  id: string | undefined;
  tokens: Tokens | undefined;
  /** Unset until the reply is whole. */
  finish: Finish | undefined;
  isIrregular = false;

  add(event: ReplyEvent): void {
    const last = this.parts.at(-1);
    const thinking = last?.type === "reasoning" && !last.native ? last : undefined;
    switch (event.type) {
      case "text":
        if (last?.type === "text" && !last.native) last.text += event.text;
        else this.parts.push({ ...event });
        break;
      case "reasoning":
        if (thinking) thinking.text += event.text;
        else this.parts.push({ ...event });
        break;
      case "seal":
        if (thinking) thinking.native = event.native;
        else this.parts.push({ type: "reasoning", text: "", native: event.native });
        break;
      case "mark":
        if (last?.type === "text") last.native = event.native;
        break;
      case "irregular":
        this.isIrregular = true;
        break;
      case "call":
        this.parts.push({ ...event, arguments: "" });
        break;
      case "arguments":
        if (last?.type === "call") last.arguments += event.text;
        break;
      case "id":
        this.id = event.id;
        break;
      case "usage":
        this.tokens = event.tokens;
        break;
      case "finish":
        this.finish = event.reason;
        break;
      case "unread":
        this.unread.push(event.what);
    }
  }
}

export function partsOf<Type extends Part["type"]>(parts: readonly Part[], type: Type) {
  return parts.filter((part): part is Extract<Part, { type: Type }> => part.type === type);
}

export function textOf(parts: readonly Part[], separator = "\n"): string {
  return partsOf(parts, "text")
    .map((part) => part.text)
    .join(separator);
}

export function reasoningOf(parts: readonly Part[]): string {
  return partsOf(parts, "reasoning")
    .map((part) => part.text)
    .join("");
}

export function argumentsOf(call: Call): Json {
  return objectOf(parseJson(call.arguments));
}

export function textParts(text: string): Text[] {
  return text ? [{ type: "text", text }] : [];
}

export function textFrom(role: Message["role"], messages: readonly Message[]): string {
  return messages
    .filter((message) => message.role === role)
    .map((message) => textOf(message.parts))
    .filter(Boolean)
    .join("\n\n");
}

/** What was added since the model last spoke. */
export function latestTurn(messages: readonly Message[]): Message[] {
  return messages.slice(messages.findLastIndex((message) => message.role === "assistant") + 1);
}

/** Adds to the last message if it has the same role, so that parallel calls, and their results, stay together. */
export function appendParts(messages: Message[], role: Message["role"], parts: Part[]): void {
  const last = messages.at(-1);
  if (last?.role === role) last.parts.push(...parts);
  else if (parts.length > 0) messages.push({ role, parts: [...parts] });
}
