import type { IncomingHttpHeaders } from "node:http";
import type { Facts } from "../../catalog/models/facts.ts";
import { isObject, type Json, numberOf } from "../../support/json.ts";
import type { Prompt, Reply, ReplyEvent } from "./conversation.ts";
import type { History } from "./history.ts";

/** What a protocol needs to know of a model's entry. */
export interface Settings {
  base_url: string;
  model: string;
  params: Json;
  max_output_tokens?: number;
  reasoning_effort?: string;
  facts?: Facts;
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
  /** By which a recording names it. */
  path: string;
  /** What a POST to this path of the gateway, without its /v1, asks for in this protocol. */
  route(path: string, query: string): "call" | "count" | undefined;
  /** For a protocol whose address holds a part of the request: gives a body its `model` and `stream`, and takes them off. */
  fromWire?(body: Json, path: string): Json;
  toWire?(body: Json): Json;
  /** At which a provider takes this request. */
  address(settings: Settings, body: Json): URL;
  headers(key: string | undefined, fromClient: IncomingHttpHeaders, body: Json): Record<string, string>;
  /** By which its usual clients find a server, and their key. */
  variables(origin: string, key: string): Record<string, string>;
  /** Whether only a harness that speaks it gets those, because others take them for the keys of a service. */
  hidesVariables?: boolean;

  history: History;
  remedies: readonly Remedy[];

  readRequest(body: Json): Prompt;
  writeRequest(prompt: Prompt, drop: Drop): Json;
  /** Sets the entry's output cap and reasoning effort, and asks for usage. Replaces fields; never edits inside one. */
  applySettings(body: Json, model: Settings): void;

  /** Undefined if the body is not a reply. */
  readReply(body: Json): ReplyEvent[] | undefined;
  writeReply(reply: Reply, prompt: Prompt, model: string): Json;
  streamReader(): StreamReader;
  streamWriter(prompt: Prompt, model: string): StreamWriter;
  /** What tells a stream's client that the provider is still at work, if that is not an empty comment. */
  keepAlive?: string;
  writeCount?(tokens: number): Json;
  writeError(failure: Failure): Json;
  writeStreamError(failure: Failure): string;
}

/** A way round a refusal that some of a protocol's providers give. The words only say when it is worth a try. */
export interface Remedy {
  words: RegExp;
  /** What the model no longer gets, if anything. */
  loses?: string;
  apply(body: Json, words: RegExpExecArray): Json;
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

/** Gemini takes it for the signature of a call that it did not sign. */
export const UNSIGNED = "skip_thought_signature_validator";

/** Starts the id of a call to which a provider gave none, and wants none back. */
export const MADE_UP = "madeup";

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
