import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { Duplex } from "node:stream";
import { limitsOf } from "../catalog/models/limits.ts";
import type { Model } from "../catalog/models/model.ts";
import type { Task } from "../catalog/tasks/task.ts";
import { GATEWAY_ORIGIN } from "../sandbox/layout.ts";
import type { AgentClock } from "./calls/agent-clock.ts";
import { ModelCalls } from "./calls/model-calls.ts";
import { modelNameOf } from "./calls/reply-writer.ts";
import { Egress, type EgressOptions } from "./network/egress.ts";
import type { Destination } from "./network/firewall.ts";
import { forward, isGateway, proxyVariables, TUNNEL_OPEN, targetOf } from "./network/proxy.ts";
import { type Track, Tunnels } from "./network/tunnels.ts";
import { clientVariables } from "./protocols/protocols.ts";
import type { Providers } from "./providers/providers.ts";
import { Redactor } from "./record/redactor.ts";
import type { Replayer } from "./replay/replayer.ts";
import { route, type Services } from "./routes.ts";
import { TaskTools } from "./tools/task-tools.ts";
import { TOOL_VARIABLES } from "./tools/tool-routes.ts";
import type { GatewayUnit, SessionSummary } from "./unit.ts";
import type { RunWeb } from "./web/run-web.ts";
import { type Footprint, UnitWeb } from "./web/unit-web.ts";

const DUMMY_KEY = "sk-matrix-gateway";

export interface SessionUnit extends GatewayUnit, EgressOptions, Footprint {
  /** Where its exchanges with the web are recorded, if it has network. */
  webPath?: string;
}

/** All that one unit's sandbox can reach. */
export class GatewaySession {
  readonly env: Record<string, string>;
  /** Fires when the agent must be stopped: its budget is spent, or its provider has failed for good. */
  readonly stopped: AbortSignal;
  readonly redactor: Redactor;
  readonly #services: Services;
  readonly #web: UnitWeb;
  readonly #tunnels: Tunnels;
  readonly #connections = new Set<Duplex>();
  readonly #inFlight = new Map<AbortController, Promise<void>>();
  #server: Server | undefined;
  #summary: Promise<SessionSummary> | undefined;

  constructor(unit: SessionUnit, providers: Providers, providerAddresses: readonly Destination[], runWeb: RunWeb) {
    const { task, network, hostEnv = {} } = unit;
    const { model } = unit.replay ?? unit;
    this.redactor = new Redactor([...Object.values(hostEnv), ...(unit.secrets ?? [])]);
    const calls = new ModelCalls(unit, providers, this.redactor);
    const elapsedMs = () => calls.recorder.elapsedMs;
    const shared = network?.cached && runWeb;
    const egress = new Egress(network, providerAddresses, elapsedMs).reportingTo(unit.onRefusal);
    this.#web = new UnitWeb(egress, this.redactor, {
      cache: shared?.cache,
      recordPath: network && unit.webPath,
      replay: calls.replayer,
      changedOrigins: unit.changedOrigins,
    });
    this.#tunnels = new Tunnels(this.#web, this.#untilClosed, shared);
    const tools = new TaskTools(task.tools ?? [], this.#web, elapsedMs);
    this.#services = { model, calls, tools, redactor: this.redactor };
    this.env = {
      ...hostEnv,
      ...environmentFor(model, unit.harness.api),
      ...proxyVariables(network),
      ...(tools.all.length > 0 && TOOL_VARIABLES),
    };
    this.stopped = calls.admission.stopped;
  }

  get clock(): AgentClock {
    return this.#services.calls.clock;
  }

  get replayer(): Replayer | undefined {
    return this.#services.calls.replayer;
  }

  /** The main thread's last assistant text so far. */
  get finalText(): string | undefined {
    return this.#services.calls.recorder.finalText;
  }

  /**
   * Whether the run's other units slowed this one's model calls. Ask it once the agent has ended badly. Finding out
   * pauses the provider, so it is done only if the agent ran out of time or gave up on a call.
   */
  async wasSlowed(ranOutOfTime: boolean, signal: AbortSignal): Promise<boolean> {
    const { admission, routes } = this.#services.calls;
    // A call that the agent left open is noted, as given up and with its time, only once it has ended.
    await this.#hangUp();
    return (ranOutOfTime || admission.watch.hasHungUp) && routes.wereSlowed(signal);
  }

  /** Takes the task as the next task step shows it. */
  beginTaskStep(task: Task): void {
    this.#services.calls.beginTaskStep(task);
  }

  /** Serves HTTP/1.1 on a connection made in the sandbox. */
  accept(connection: Duplex): void {
    if (this.#summary) {
      connection.destroy();
      return;
    }
    this.#connections.add(connection);
    connection.once("close", () => this.#connections.delete(connection));
    this.#server ??= createServer({ keepAliveTimeout: 0 }, (request, response) => this.#serve(request, response)).on(
      "connect",
      (request, client, early) => this.#connect(request, client, early),
    );
    this.#server.emit("connection", connection);
  }

  /** Aborts the calls in flight and finishes the file of exchanges. */
  close(): Promise<SessionSummary> {
    this.#summary ??= this.#close();
    return this.#summary;
  }

  async #hangUp(): Promise<void> {
    for (const hangUp of this.#inFlight.keys()) hangUp.abort();
    for (const connection of this.#connections) connection.destroy();
    await Promise.all(this.#inFlight.values());
  }

  async #close(): Promise<SessionSummary> {
    await this.#hangUp();
    const { calls, tools } = this.#services;
    const { connections } = this.#web.egress;
    await this.#web.close();
    const summary = calls.close(tools.calls);
    const trajectory = {
      ...summary.trajectory,
      ...(tools.calls.length > 0 && { taskToolCalls: tools.calls }),
      ...(connections.length > 0 && { connections }),
    };
    return this.redactor.data({ ...summary, trajectory });
  }

  #serve(request: IncomingMessage, response: ServerResponse): void {
    const hangUp = new AbortController();
    response.once("close", () => response.writableEnded || hangUp.abort());
    const target = targetOf(request);
    if (target && !isGateway(target)) {
      this.#track(hangUp, forward(request, response, new URL(request.url ?? ""), this.#web, hangUp.signal));
    } else {
      if (target) request.url = request.url?.replace(/^\w+:\/\/[^/]*/, "");
      this.#track(hangUp, route(request, response, hangUp.signal, this.#services));
    }
  }

  #connect(request: IncomingMessage, client: Duplex, early: Buffer): void {
    const target = targetOf(request);
    client.on("error", () => {}).unshift(early);
    if (target && isGateway(target)) {
      client.write(TUNNEL_OPEN);
      this.accept(client);
      return;
    }
    this.#tunnels.serve(client, target);
  }

  readonly #untilClosed: Track = (stream, work) => {
    const hangUp = new AbortController();
    stream.once("close", () => hangUp.abort());
    this.#track(hangUp, work(hangUp.signal));
  };

  #track(hangUp: AbortController, served: Promise<void>): void {
    this.#inFlight.set(
      hangUp,
      served.finally(() => this.#inFlight.delete(hangUp)),
    );
  }
}

function environmentFor(model: Model, api: string): Record<string, string> {
  const { context_window, max_output_tokens } = limitsOf(model);
  return {
    ...clientVariables(GATEWAY_ORIGIN, DUMMY_KEY, api),
    MATRIX_MODEL: modelNameOf(model),
    MATRIX_MODEL_IMAGES: model.images ? "1" : "0",
    ...(context_window && { MATRIX_CONTEXT_WINDOW: String(context_window) }),
    ...(max_output_tokens && { MATRIX_MAX_OUTPUT_TOKENS: String(max_output_tokens) }),
  };
}
