import type { IncomingHttpHeaders } from "node:http";
import { isObject, type Json, numberOf } from "../../support/json.ts";
import type { Prompt, Reply, ReplyEvent } from "./conversation.ts";

/** What a protocol needs to know of a model's entry. */
export interface Settings {
  base_url: string;
  model: string;
  params: Json;
  max_output_tokens?: number;
  reasoning_effort?: string;
}

/** What a client is told of a failed call. */
export interface Failure {
  kind: string;
  status: number;
  message: string;
}

/** Records something that was removed, or that could not be carried. */
export type Drop = (what: string) => void;

/** One wire format, as a client speaks it and as a provider does. */
export interface Protocol<Api extends string = string> {
  api: Api;
  /** At which the gateway serves it, and by which a recording names it. */
  path: string;
  /** At which a provider takes this request. */
  address(settings: Settings, body: Json): URL;
  /** By which its usual clients find a server, and their key. */
  variables(origin: string, key: string): Record<string, string>;
  /** The request field that holds the conversation, and the type of a text part in it. */
  historyField: string;
  textType: string;
  headers(key: string | undefined, fromClient: IncomingHttpHeaders): Record<string, string>;

  readRequest(body: Json): Prompt;
  writeRequest(prompt: Prompt, drop: Drop): Json;
  /** Sets the entry's output cap and reasoning effort, and asks for usage. Replaces fields; never edits inside one. */
  applySettings(body: Json, model: Settings): void;

  /** Undefined if the body is not a reply. */
  readReply(body: Json): ReplyEvent[] | undefined;
  writeReply(reply: Reply, prompt: Prompt, model: string): Json;
  streamReader(): StreamReader;
  streamWriter(prompt: Prompt, model: string): StreamWriter;
  writeError(failure: Failure): Json;
  writeStreamError(failure: Failure): string;
}

export interface StreamReader {
  read(data: Json): ReplyEvent[];
  /** What was held back. `marked` tells whether the stream ended with `[DONE]`. */
  end?(marked: boolean): ReplyEvent[];
}

/** Returns server-sent events. `reply` already includes `event`. */
export interface StreamWriter {
  write(event: ReplyEvent, reply: Reply): string;
  end(reply: Reply): string;
}

/** `path` takes the place of the end of the base's path. The base's query stays. */
export function below(base: string, path: string, end = /\/*$/): URL {
  const url = new URL(base);
  url.pathname = url.pathname.replace(end, () => path);
  return url;
}

export function serverEvent(data: string, name?: string): string {
  return `${name ? `event: ${name}\n` : ""}data: ${data.replaceAll("\n", "\ndata: ")}\n\n`;
}

export function namedEvent(type: string, fields: Json = {}): string {
  return serverEvent(JSON.stringify({ type, ...fields }), type);
}

export function newId(prefix: string): string {
  return prefix + crypto.randomUUID().replaceAll("-", "").slice(0, 24);
}

export function unreadFields(body: Json, known: readonly string[]): string[] {
  return Object.keys(body)
    .filter((field) => body[field] !== null && !known.includes(field))
    .map((field) => `field ${field}`);
}

/** Content is a list of parts, or a string that stands for one text part. */
export function contentParts(content: unknown): Json[] {
  return [content].flat().flatMap((part) => {
    if (typeof part === "string") return [{ type: "text", text: part }];
    return isObject(part) ? [part] : [];
  });
}

/** The result of a search for tools, for a provider that is simply offered what was found. */
export function toolsLoaded(names: readonly string[]): string {
  return names.length > 0 ? `You can now call: ${names.join(", ")}` : "No tool matches.";
}

export function tokenCount(value: unknown): number | null {
  const count = numberOf(value);
  return count !== undefined && Number.isSafeInteger(count) && count >= 0 ? count : null;
}

/** The harness's own limit, if it is within the entry's. */
export function outputLimit(asked: unknown, model: Settings): number | undefined {
  const limit = numberOf(asked);
  return limit === undefined ? model.max_output_tokens : Math.min(limit, model.max_output_tokens ?? limit);
}
