import { type IncomingMessage, type ServerResponse, STATUS_CODES } from "node:http";
import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import { pipeline } from "node:stream/promises";
import { isLoopback } from "../../catalog/access/host-pattern.ts";
import type { NetworkRules } from "../../plan/grants.ts";
import { GATEWAY_ORIGIN, GATEWAY_PORT } from "../../sandbox/layout.ts";
import { TRUST_VARIABLES } from "../web/authority.ts";
import { endToEnd } from "../web/servers.ts";
import type { UnitWeb } from "../web/unit-web.ts";
import { WebFailure } from "../web/web-failure.ts";
import { destinationOf } from "./egress.ts";
import type { Destination } from "./firewall.ts";

const OWN_LOOPBACK = "localhost,127.0.0.1,::1,0.0.0.0";

/** In both letter cases, since curl reads only one and some libraries only the other. */
const PROXY_VARIABLES = {
  HTTP_PROXY: GATEWAY_ORIGIN,
  HTTPS_PROXY: GATEWAY_ORIGIN,
  NO_PROXY: OWN_LOOPBACK,
  http_proxy: GATEWAY_ORIGIN,
  https_proxy: GATEWAY_ORIGIN,
  no_proxy: OWN_LOOPBACK,
  NODE_USE_ENV_PROXY: "1",
};

export const TUNNEL_OPEN = "HTTP/1.1 200 Connection Established\r\n\r\n";

export function proxyVariables(rules: NetworkRules | undefined): Record<string, string> {
  return { ...(rules && PROXY_VARIABLES), ...(rules?.cached && TRUST_VARIABLES) };
}

/** Where a request in a proxy's form is bound, or nothing if it is in another form or malformed. */
export function targetOf({ method, url = "" }: IncomingMessage): Destination | undefined {
  if (method !== "CONNECT") return destinationOf(URL.parse(url));
  return /^[^/?#@]+:\d+$/.test(url) ? destinationOf(URL.parse(`http://${url}`)) : undefined;
}

/** A client that ignores NO_PROXY asks the gateway for the gateway. */
export function isGateway({ host, port }: Destination): boolean {
  return port === GATEWAY_PORT && isLoopback(host);
}

/** Passes on a request for `url`. A redirect goes back to the client, and so is judged anew. */
export async function forward(
  request: IncomingMessage,
  response: ServerResponse,
  url: URL,
  web: UnitWeb,
  signal: AbortSignal,
): Promise<void> {
  const { method = "GET", headers } = request;
  const hasBody = headers["transfer-encoding"] || Number(headers["content-length"]) > 0;
  // A server may answer before it has read everything, and the client must still get that answer.
  const body = hasBody ? request.iterator({ destroyOnReturn: false }) : undefined;
  try {
    await web.exchange({ method, url, headers: endToEnd(request), body }, signal, (reply) => {
      response.sendDate = false;
      return pipeline(reply.body, response.writeHead(reply.status, reply.headers));
    });
  } catch (error) {
    const failure = WebFailure.from(error);
    if (response.headersSent) response.destroy();
    else response.writeHead(failure.status, failure.headers).end(`${failure.json}\n`);
  }
  request.resume();
}

/** Bytes flow until either side closes. */
export function splice(client: Duplex, server: Socket): void {
  server.once("close", (failed) => (failed ? client.destroy() : client.end()));
  client.pipe(server).pipe(client);
}

/** For a connection that has been taken from the HTTP server. */
export function refuse(client: Duplex, error: unknown): void {
  const { status, headers, json } = WebFailure.from(error);
  const fields = Object.entries({ ...headers, connection: "close", "content-length": Buffer.byteLength(json) + 1 });
  const head = [`HTTP/1.1 ${status} ${STATUS_CODES[status]}`, ...fields.map((field) => field.join(": "))];
  client.resume().end(`${head.join("\r\n")}\r\n\r\n${json}\n`);
}
