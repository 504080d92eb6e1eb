import { createServer } from "node:http";
import type { Duplex } from "node:stream";
import type { NetworkRules } from "../../plan/grants.ts";
import { Redactor } from "../record/redactor.ts";
import type { RunWeb } from "../web/run-web.ts";
import { type Footprint, UnitWeb } from "../web/unit-web.ts";
import { Egress, type EgressOptions } from "./egress.ts";
import type { Destination } from "./firewall.ts";
import { forward, proxyVariables, targetOf } from "./proxy.ts";
import { type Track, Tunnels } from "./tunnels.ts";

/** The proxy alone, with no model and no tools, for what a task runs before and after its agent. */
export interface ProxySession {
  env: Record<string, string>;
  accept(connection: Duplex): void;
  /** The servers that it has led to so far. */
  reached(): Destination[];
  /** The same, with those that it refused. */
  tried(): Destination[];
}

export function openProxySession(
  rules: NetworkRules | undefined,
  providers: readonly Destination[],
  run: RunWeb,
  { secrets = [], onRefusal, changedOrigins }: EgressOptions & Footprint = {},
): ProxySession {
  const shared = rules?.cached && run;
  const egress = new Egress(rules, providers, () => 0).reportingTo(onRefusal);
  const web = new UnitWeb(egress, new Redactor(secrets), { cache: shared?.cache, changedOrigins });
  const tunnels = new Tunnels(web, untilClosed, shared);
  const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
    const url = targetOf(request) && new URL(request.url ?? "");
    if (url) untilClosed(response, (signal) => forward(request, response, url, web, signal));
    else response.writeHead(403).end("No model or tool is served while the agent is stopped.\n");
  }).on("connect", (request, client, early) => {
    client.on("error", () => {}).unshift(early);
    tunnels.serve(client, targetOf(request));
  });
  return {
    env: proxyVariables(rules),
    accept: (connection) => server.emit("connection", connection),
    reached: () => egress.connections.filter(({ allowed }) => allowed),
    tried: () => egress.connections,
  };
}

const untilClosed: Track = (stream, work) => {
  const closed = new AbortController();
  stream.once("close", () => closed.abort());
  void work(closed.signal);
};
