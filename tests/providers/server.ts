/** Serves any dialect on loopback, and notes what it was asked. */
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { type Json, objectOf } from "../../src/support/json.ts";
import { type Failure, type Model, type Reply, type View, viewOf } from "./conversation.ts";
import {
  bearerToken,
  type Dialect,
  type HttpError,
  type Incoming,
  type KnownFailure,
  type Request,
} from "./dialect.ts";
import { type GivenReply, type History, historyOf } from "./history.ts";
import { PromptCache, promptTokens, tokensOf, turnTokens, type Usage } from "./tokens.ts";

export interface Options {
  /** By default it replies "Done." */
  model?: Model;
  /** In tokens. By default the real model's, or 4,096 on Ollama. */
  contextWindow?: number;
}

export interface SeenRequest extends History {
  /** From 0, in order of arrival. */
  index: number;
  /** With the query. */
  path: string;
  headers: IncomingHttpHeaders;
  body: Json;
  /** All that was sent, even if the server then cut it. */
  view: View;
  /** One of these three tells how it ended. `usage` is as reported. */
  usage?: Usage;
  refusal?: Refusal;
  failure?: Failure;
  costUsd?: number;
}

export interface Refusal {
  request: number;
  rule: string;
  source: string;
  status: number;
  /** The error's body. */
  message: string;
}

export interface StandIn extends AsyncDisposable {
  /** For models.yaml. */
  entry: { api: string; base_url: string; model: string; api_key_env?: string; images?: boolean };
  /** The variable that `entry` names, with the key. */
  env: Record<string, string>;
  /** Calls of the model, refused or not. */
  requests: SeenRequest[];
  refusals: Refusal[];
  /** Those that `model` may ask for. */
  failures: Failure[];
}

interface Response {
  status: number;
  headers?: Record<string, string>;
  body: string | string[];
}

/** Every server checks these two. They serve where the provider's own answer is not known. */
const PLAIN_FAILURES = {
  "bad-key": plainFailure(401, "The key is wrong."),
  "unknown-model": plainFailure(404, "There is no such model."),
};

export async function serve(dialect: Dialect, options: Options): Promise<StandIn> {
  const provider = new Provider(dialect, options);
  const faults: unknown[] = [];
  const server = createServer(async (incoming, response) => {
    const { status, headers, body } = await provider.respond(incoming).catch((fault) => {
      faults.push(fault);
      return plainError(500, `The stand-in or its model threw: ${fault}`);
    });
    const type = Array.isArray(body) ? "text/event-stream" : "application/json";
    response.writeHead(status, { "content-type": type, ...headers });
    for (const piece of [body].flat()) response.write(piece);
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const { path, ...entry } = dialect.entry;
  return {
    entry: { ...entry, base_url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${path}` },
    env: entry.api_key_env ? { [entry.api_key_env]: keyFor(entry.api_key_env) } : {},
    requests: provider.requests,
    refusals: provider.refusals,
    failures: Object.keys(provider.failures) as Failure[],
    async [Symbol.asyncDispose]() {
      server.close().closeAllConnections();
      await once(server, "close");
      if (faults.length > 0) throw faults[0];
    },
  };
}

class Provider {
  readonly requests: SeenRequest[] = [];
  readonly refusals: Refusal[] = [];
  readonly failures: Dialect["failures"];
  readonly #dialect: Dialect;
  readonly #model: Model;
  readonly #contextWindow: number;
  readonly #given: GivenReply[] = [];
  readonly #stored = new Map<string, Json>();
  readonly #cache = new PromptCache();

  constructor(dialect: Dialect, { model = () => "Done.", contextWindow = dialect.contextWindow }: Options) {
    this.failures = { ...PLAIN_FAILURES, ...dialect.failures };
    this.#dialect = dialect;
    this.#model = model;
    this.#contextWindow = contextWindow;
  }

  async respond(message: IncomingMessage): Promise<Response> {
    const { method, headers, url: path = "" } = message;
    const url = new URL(path, "http://127.0.0.1");
    const page = method === "GET" && this.#dialect.page?.(url.pathname, this.#contextWindow, this.#given.length > 0);
    if (page) return { status: 200, body: JSON.stringify(page) };
    const body = objectOf(await json(message).catch(() => undefined));
    const incoming: Incoming = { url, headers, body, stored: this.#stored };
    const model = method === "POST" ? this.#dialect.modelOf(incoming) : undefined;
    if (model === undefined) return plainError(404, `Nothing is served at ${method} ${url.pathname}.`);

    const request: Request = { ...incoming, ...this.#dialect.read(incoming) };
    const history = historyOf(request.turns, this.#given);
    const seen: SeenRequest = { index: this.requests.length, path, headers, body, view: viewOf(request), ...history };
    this.requests.push(seen);

    const broken = this.#brokenRule(request, model);
    if (broken) {
      const { rule, source, error } = broken;
      seen.refusal = { request: seen.index, rule, source, status: error.status, message: JSON.stringify(error.body) };
      this.refusals.push(seen.refusal);
      return asResponse(error);
    }
    const { kept, tokens } = this.#dialect.cut?.(request, this.#contextWindow) ?? {
      kept: request,
      tokens: promptTokens(request),
    };
    const decision = await this.#model(viewOf(kept));
    if (typeof decision === "object" && "failure" in decision) {
      seen.failure = decision.failure;
      return asResponse(this.#fail(decision.failure, model, Math.max(tokens, this.#contextWindow + 1)).error);
    }
    return this.#answer(request, seen, typeof decision === "string" ? { text: decision } : decision, tokens);
  }

  #brokenRule(request: Request, model: string) {
    const { entry, keyOf, rules, cut } = this.#dialect;
    const tokens = promptTokens(request);
    const key = keyOf ? keyOf(request) : bearerToken(request);
    if (entry.api_key_env && key !== keyFor(entry.api_key_env)) return this.#fail("bad-key", model, tokens);
    if (model !== entry.model) return this.#fail("unknown-model", model, tokens);
    for (const { name, source, check } of rules) {
      const error = check(request);
      if (error) return { rule: name, source, error };
    }
    return tokens > this.#contextWindow && !cut ? this.#fail("overflow", model, tokens) : undefined;
  }

  #fail(failure: Failure, model: string, tokens: number) {
    const known = this.failures[failure];
    if (!known) throw new Error(`This provider has no failure "${failure}".`);
    return {
      rule: failure,
      source: known.source,
      error: known.error({ model, tokens, contextWindow: this.#contextWindow }),
    };
  }

  #answer(request: Request, seen: SeenRequest, reply: Reply, input: number): Response {
    const { reasoning = "", text = "" } = reply;
    const calls = (reply.calls ?? []).map((call, position) => ({
      ...call,
      id: this.#dialect.callId(position, call.name),
    }));
    const usage = {
      input,
      cached: Math.min(input, this.#cache.use(request)),
      output: turnTokens({ text, calls, images: 0 }) + tokensOf(reasoning),
      reasoning: tokensOf(reasoning),
    };
    const { body, wanted, costUsd } = this.#dialect.write(request, { reasoning, text, calls, usage });
    this.#given.push({ request: seen.index, text, calls, wanted });
    Object.assign(seen, { usage, costUsd });
    return { status: 200, body };
  }
}

/** The same for all dialects of one provider, so that they can share an environment. */
function keyFor(variable: string): string {
  return `stand-in-${variable.toLowerCase()}`;
}

function asResponse({ body, ...head }: HttpError): Response {
  return { ...head, body: JSON.stringify(body) };
}

function plainError(status: number, message: string): Response {
  return asResponse({ status, body: { error: { message } } });
}

function plainFailure(status: number, message: string): KnownFailure {
  return { source: "the stand-in's own", error: () => ({ status, body: { error: { message } } }) };
}
