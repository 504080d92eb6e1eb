import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { Duplex } from "node:stream";
import type { Model } from "../catalog/model.ts";
import { GATEWAY_PORT } from "../sandbox/layout.ts";
import { modelNameOf } from "./model-call.ts";
import { type GatewayUnit, ModelCalls, type SessionSummary } from "./model-calls.ts";
import type { Providers } from "./providers/providers.ts";
import { route, type Services } from "./routes.ts";

const DUMMY_KEY = "sk-matrix-gateway";

/** All that one unit's sandbox can reach. */
export class GatewaySession {
  readonly env: Record<string, string>;
  /** Fires when the agent must be stopped: its budget is spent, or its provider has failed for good. */
  readonly stopped: AbortSignal;
  readonly #services: Services;
  readonly #connections = new Set<Duplex>();
  readonly #inFlight = new Map<AbortController, Promise<void>>();
  #server: Server | undefined;
  #summary: Promise<SessionSummary> | undefined;

  constructor(unit: GatewayUnit, providers: Providers) {
    this.#services = { model: unit.model, calls: new ModelCalls(unit, providers) };
    this.env = environmentFor(unit.model);
    this.stopped = this.#services.calls.stopped;
  }

  /** Time that does not count against the agent, a wait in progress included. */
  get waitedMs(): number {
    return this.#services.calls.clock.elapsedMs;
  }

  /** Serves HTTP/1.1 on a connection made in the sandbox. */
  accept(connection: Duplex): void {
    if (this.#summary) {
      connection.destroy();
      return;
    }
    this.#connections.add(connection);
    connection.once("close", () => this.#connections.delete(connection));
    this.#server ??= createServer({ keepAliveTimeout: 0 }, (request, response) => this.#serve(request, response));
    this.#server.emit("connection", connection);
  }

  /** Aborts the calls in flight and finishes the file of exchanges. */
  close(): Promise<SessionSummary> {
    this.#summary ??= this.#close();
    return this.#summary;
  }

  async #close(): Promise<SessionSummary> {
    for (const hangUp of this.#inFlight.keys()) hangUp.abort();
    for (const connection of this.#connections) connection.destroy();
    await Promise.all(this.#inFlight.values());
    return this.#services.calls.close();
  }

  #serve(request: IncomingMessage, response: ServerResponse): void {
    const hangUp = new AbortController();
    response.once("close", () => response.writableEnded || hangUp.abort());
    const served = route(request, response, hangUp.signal, this.#services);
    this.#inFlight.set(
      hangUp,
      served.finally(() => this.#inFlight.delete(hangUp)),
    );
  }
}

function environmentFor(model: Model): Record<string, string> {
  const origin = `http://127.0.0.1:${GATEWAY_PORT}`;
  return {
    OPENAI_BASE_URL: `${origin}/v1`,
    OPENAI_API_KEY: DUMMY_KEY,
    ANTHROPIC_BASE_URL: origin,
    ANTHROPIC_API_KEY: DUMMY_KEY,
    MATRIX_MODEL: modelNameOf(model),
    MATRIX_MODEL_IMAGES: model.images ? "1" : "0",
    ...(model.context_window && { MATRIX_CONTEXT_WINDOW: String(model.context_window) }),
    ...(model.max_output_tokens && { MATRIX_MAX_OUTPUT_TOKENS: String(model.max_output_tokens) }),
  };
}
