import { once } from "node:events";
import { request as httpRequest, type OutgoingHttpHeaders } from "node:http";
import { connect, isIP, type Socket } from "node:net";
import { addAbortSignal } from "node:stream";
import { connect as connectTls } from "node:tls";
import { authorityOf, destinationOf, type Route } from "./egress.ts";
import type { Destination } from "./firewall.ts";

const CONNECT_TIMEOUT_MS = 30_000;

/** A byte stream to the destination, which `signal` ends. */
async function dial(route: Route, signal: AbortSignal): Promise<Socket> {
  const { host, port, addresses, proxy } = route;
  if (proxy) return tunnelThrough(proxy, { host: proxiedAddress(route) ?? host, port }, signal);
  const socket = connect({
    host,
    port,
    noDelay: true,
    allowHalfOpen: true,
    autoSelectFamily: true,
    // A second look-up might give another answer than the one that was judged.
    lookup: (_name, _options, done) =>
      done(
        null,
        addresses.map((address) => ({ address, family: isIP(address) })),
      ),
  });
  return ready(socket, "connect", signal);
}

/** Where the host's proxy is asked to connect, unless it is to look the name up. */
export function proxiedAddress({ addresses }: Route): string | undefined {
  return addresses.toSorted(ipv4First)[0];
}

/** As `dial`, with TLS on top if it is wanted. */
export async function dialWeb(route: Route, isSecure: boolean, signal: AbortSignal): Promise<Socket> {
  const socket = await dial(route, signal);
  return isSecure ? secured(socket, route.host, signal) : socket;
}

export async function dialProxy(proxy: URL, signal: AbortSignal): Promise<Socket> {
  const address = destinationOf(proxy) as Destination;
  const socket = await ready(connect({ ...address, noDelay: true }), "connect", signal);
  return proxy.protocol === "https:" ? secured(socket, address.host, signal) : socket;
}

export function credentialsFor({ username, password }: URL): OutgoingHttpHeaders {
  const pair = Buffer.from(decodeURIComponent(`${username}:${password}`)).toString("base64");
  return username || password ? { "proxy-authorization": `Basic ${pair}` } : {};
}

async function tunnelThrough(proxy: URL, destination: Destination, signal: AbortSignal): Promise<Socket> {
  const socket = await dialProxy(proxy, signal);
  const path = authorityOf(destination);
  const headers = { host: path, connection: "keep-alive", ...credentialsFor(proxy) };
  const request = httpRequest({ method: "CONNECT", path, headers, createConnection: () => socket }).end();
  const [{ statusCode }, , early] = await once(request, "connect");
  if (statusCode !== 200) {
    socket.destroy();
    throw new Error(`the host's proxy answered ${statusCode}`);
  }
  socket.unshift(early);
  return socket;
}

function secured(socket: Socket, host: string, signal: AbortSignal): Promise<Socket> {
  return ready(connectTls({ socket, host, servername: isIP(host) ? undefined : host }), "secureConnect", signal);
}

async function ready(socket: Socket, event: string, signal: AbortSignal): Promise<Socket> {
  // A socket can fail between two of its users. The next one then finds it closed.
  addAbortSignal(signal, socket).on("error", () => {});
  const late = Object.assign(new Error("it did not answer in time"), { code: "ETIMEDOUT" });
  using _timer = setTimeout(() => socket.destroy(late), CONNECT_TIMEOUT_MS);
  await once(socket, event);
  return socket;
}

function ipv4First(a: string, b: string): number {
  return isIP(a) - isIP(b);
}
