import { once } from "node:events";
import { request as httpRequest, type IncomingMessage, type ServerResponse, STATUS_CODES } from "node:http";
import type { Duplex } from "node:stream";
import { pipeline } from "node:stream/promises";
import { messageOf } from "../../errors.ts";
import { GATEWAY_ORIGIN, GATEWAY_PORT } from "../../sandbox/layout.ts";
import { credentialsFor, dial, dialProxy, dialWeb } from "./dial.ts";
import { destinationOf, type Egress, isLoopback, Refusal } from "./egress.ts";
import type { Destination } from "./policy.ts";

const OWN_LOOPBACK = "localhost,127.0.0.1,::1,0.0.0.0";

/** In both letter cases, since curl reads only one and some libraries only the other. */
export const PROXY_VARIABLES = {
  HTTP_PROXY: GATEWAY_ORIGIN,
  HTTPS_PROXY: GATEWAY_ORIGIN,
  NO_PROXY: OWN_LOOPBACK,
  http_proxy: GATEWAY_ORIGIN,
  https_proxy: GATEWAY_ORIGIN,
  no_proxy: OWN_LOOPBACK,
  NODE_USE_ENV_PROXY: "1",
};

export const TUNNEL_OPEN = "HTTP/1.1 200 Connection Established\r\n\r\n";

const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|expect)$/;

/** Where a request in a proxy's form is bound, or nothing if it is in another form or malformed. */
export function targetOf({ method, url = "" }: IncomingMessage): Destination | undefined {
  if (method !== "CONNECT") return destinationOf(URL.parse(url));
  return /^[^/?#@]+:\d+$/.test(url) ? destinationOf(URL.parse(`http://${url}`)) : undefined;
}

/** A client that ignores NO_PROXY asks the gateway for the gateway. */
export function isGateway({ host, port }: Destination): boolean {
  return port === GATEWAY_PORT && isLoopback(host);
}

/** Answers a CONNECT. Bytes then flow until either side closes or `signal` fires. */
export async function tunnel(client: Duplex, target: Destination | undefined, egress: Egress, signal: AbortSignal) {
  try {
    if (!target) throw new Refusal("CONNECT takes a host and a port.");
    const server = await dial(await egress.admit(target, target.port !== 80), signal);
    client.write(TUNNEL_OPEN);
    server.once("close", (failed) => (failed ? client.destroy() : client.end()));
    client.pipe(server).pipe(client);
  } catch (error) {
    const { status, text } = explain(error);
    const head = `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nconnection: close\r\ncontent-length: ${Buffer.byteLength(text)}`;
    client.resume().end(`${head}\r\n\r\n${text}`);
  }
}

/** Passes on a request whose target is a whole URL. A redirect goes back to the client, and so is judged anew. */
export async function forward(
  request: IncomingMessage,
  response: ServerResponse,
  target: Destination,
  egress: Egress,
  signal: AbortSignal,
): Promise<void> {
  try {
    const url = new URL(request.url ?? "");
    const isSecure = url.protocol === "https:";
    const route = await egress.admit(target, isSecure);
    // Many proxies allow no tunnel to port 80, so one that is to look the name up gets the request as it came.
    const relay = !isSecure && route.addresses.length === 0 ? route.proxy : undefined;
    const socket = await (relay ? dialProxy(relay, signal) : dialWeb(route, isSecure, signal));
    response.once("close", () => socket.destroy());
    const outgoing = httpRequest({
      createConnection: () => socket,
      method: request.method,
      path: `${relay ? url.origin : ""}${url.pathname}${url.search}`,
      headers: {
        ...endToEnd(request),
        ...(request.headers["transfer-encoding"] && { "transfer-encoding": "chunked" }),
        ...(relay && credentialsFor(relay)),
        host: url.host,
      },
    });
    request.pipe(outgoing.on("error", () => request.resume()));
    const [reply] = (await once(outgoing, "response", { signal })) as [IncomingMessage];
    await pipeline(reply, response.writeHead(reply.statusCode ?? 502, endToEnd(reply)));
  } catch (error) {
    const { status, text } = explain(error);
    if (response.headersSent) response.destroy();
    else response.writeHead(status, { "content-type": "text/plain" }).end(text);
  }
}

function endToEnd({ headers }: IncomingMessage) {
  const named = headers.connection?.toLowerCase().split(/\s*,\s*/) ?? [];
  const isHopByHop = (name: string) => HOP_BY_HOP.test(name) || (named.includes(name) && name !== "content-length");
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !isHopByHop(name)));
}

function explain(error: unknown): { status: number; text: string } {
  if (error instanceof Refusal) return { status: 403, text: `${error.message}\n` };
  const causes = error instanceof AggregateError ? error.errors : [error];
  return { status: 502, text: `The host could not be reached: ${causes.map(messageOf).join("; ")}.\n` };
}
