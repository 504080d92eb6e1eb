import { createServer } from "node:http";
import type { Duplex } from "node:stream";
import type { NetworkRules } from "../../plan/grants.ts";
import { Egress } from "./egress.ts";
import type { Destination } from "./policy.ts";
import { forward, PROXY_VARIABLES, targetOf, tunnel } from "./proxy.ts";

/** The proxy alone, with no model and no tools, for what a task runs before and after its agent. */
export interface Passage {
  env: Record<string, string>;
  accept(connection: Duplex): void;
}

export function openPassage(rules: NetworkRules | undefined, providers: readonly Destination[]): Passage {
  const egress = new Egress(rules, providers, () => 0);
  const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
    const target = targetOf(request);
    if (target) void forward(request, response, target, egress, untilClosed(response));
    else response.writeHead(403).end("No model or tool is served while the agent is stopped.\n");
  }).on("connect", (request, client, early) => {
    client.on("error", () => {}).unshift(early);
    void tunnel(client, targetOf(request), egress, untilClosed(client));
  });
  return { env: rules ? PROXY_VARIABLES : {}, accept: (connection) => server.emit("connection", connection) };
}

function untilClosed(stream: NodeJS.EventEmitter): AbortSignal {
  const closed = new AbortController();
  stream.once("close", () => closed.abort());
  return closed.signal;
}
