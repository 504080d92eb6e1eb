import type { IncomingHttpHeaders } from "node:http";
import { isObject, type Json } from "../../src/support/json.ts";
import type { Call, Conversation, Failure, Turn } from "./conversation.ts";
import type { Usage } from "./tokens.ts";

/** How one provider behaves, for one of its models. */
export interface Dialect {
  /** Its entry of models.yaml, with `path` in place of `base_url`. */
  entry: { api: string; path: string; model: string; api_key_env?: string; images?: boolean };
  contextWindow: number;
  /** The model that a request asks for, or nothing if its path is not served. */
  modelOf(request: Incoming): string | undefined;
  /** Unless it is a bearer token. */
  keyOf?(request: Incoming): unknown;
  /** Answers a GET. `loaded` is whether the model has replied yet. */
  page?(path: string, contextWindow: number, loaded: boolean): Json | undefined;
  /** Never throws, since it also reads what the rules then refuse. */
  read(request: Incoming): Conversation;
  /** The first that is broken refuses the request. */
  rules: Rule[];
  failures: Partial<Record<Failure, KnownFailure>>;
  /** For a server that cuts a prompt which is too long, instead of refusing it. */
  cut?(conversation: Conversation, contextWindow: number): { kept: Conversation; tokens: number };
  callId(position: number, name: string): string;
  write(request: Request, answer: Answer): Written;
}

export interface Incoming {
  url: URL;
  headers: IncomingHttpHeaders;
  body: Json;
  /** What earlier replies left on the server, by id. */
  stored: Map<string, Json>;
}

export type Request = Incoming & Conversation;

export interface HttpError {
  status: number;
  body: unknown;
  headers?: Record<string, string>;
}

/**
 * A source is an address, a GitHub thread (owner/name#number), or a file or type in a package or repository. Where it
 * gives a rule but not the provider's words, the message is ours.
 */
export interface Rule {
  name: string;
  source: string;
  check(request: Request): HttpError | undefined | false;
}

export interface KnownFailure {
  source: string;
  error(facts: { model: string; tokens: number; contextWindow: number }): HttpError;
}

export interface Answer {
  reasoning: string;
  text: string;
  calls: Call[];
  usage: Usage;
}

export interface Written {
  /** Whole, or as the pieces of an event stream. */
  body: string | string[];
  /** What a later request should carry in this turn, by the provider's name for it. */
  wanted: Record<string, string | undefined>;
  /** If the reply states it. */
  costUsd?: number;
}

export function bearerToken({ headers }: Incoming): string | undefined {
  return /^Bearer (.+)$/.exec(headers.authorization ?? "")?.[1];
}

/** The error of the first item that has one. */
export function firstError<Item>(
  items: readonly Item[],
  check: (item: Item, index: number) => HttpError | undefined | false,
): HttpError | undefined {
  return items.map(check).find(Boolean) || undefined;
}

/** Null counts as absent. */
export function isSet(value: unknown): boolean {
  return value !== undefined && value !== null;
}

export function words(text: string): string[] {
  return text.trim().split(/\s+/);
}

export function strangers(value: unknown, known: readonly string[]): string[] {
  return isObject(value) ? Object.keys(value).filter((key) => !known.includes(key)) : [];
}

/** The first turn whose calls are not all answered by the results straight after it. */
export function unansweredCalls(turns: readonly Turn[]): { index: number; ids: string[] } | undefined {
  for (const [index, { calls }] of turns.entries()) {
    const end = turns.findIndex(({ role }, later) => later > index && role !== "tool");
    const answered = turns.slice(index + 1, end < 0 ? undefined : end).map(({ callId }) => callId);
    const ids = calls.map(({ id }) => id).filter((id) => !answered.includes(id));
    if (ids.length > 0) return { index, ids };
  }
  return undefined;
}

/** The first result that answers no call of the turn before its run of results. */
export function strayResult(turns: readonly Turn[]): { index: number; id: string } | undefined {
  let open: string[] = [];
  for (const [index, { role, calls, callId = "" }] of turns.entries()) {
    if (role !== "tool") open = calls.map(({ id }) => id);
    else if (!open.includes(callId)) return { index, id: callId };
  }
  return undefined;
}
