import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { TLSSocket } from "node:tls";
import type { RunWeb } from "../web/run-web.ts";
import type { UnitWeb } from "../web/unit-web.ts";
import { authorityOf, Refusal } from "./egress.ts";
import type { Destination } from "./firewall.ts";
import { forward, refuse, splice, TUNNEL_OPEN } from "./proxy.ts";

const TLS_HANDSHAKE = 0x16;
const HTTP_REQUEST = /^(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS) \//;
/** In some protocols, such as MySQL's, the server speaks first. */
const SILENCE_MS = 3000;

/** Starts work that ends when `stream` closes, or when the owner of the connection stops it. */
export type Track = (stream: NodeJS.EventEmitter, work: (signal: AbortSignal) => Promise<void>) => void;

/** Answers each CONNECT of a unit. Given the run's web, it reads the HTTP and HTTPS inside. */
export class Tunnels {
  readonly #web: UnitWeb;
  readonly #track: Track;
  readonly #run: RunWeb | undefined;

  constructor(web: UnitWeb, track: Track, run: RunWeb | undefined) {
    this.#web = web;
    this.#track = track;
    this.#run = run;
  }

  serve(client: Duplex, target: Destination | undefined): void {
    this.#track(client, async (signal) => {
      try {
        if (!target) throw new Refusal("CONNECT takes a host and a port.");
        // Each request inside is then judged, so that a cached reply needs neither the server nor its name.
        const run = this.#web.egress.considers(target) ? this.#run : undefined;
        const server = run ? undefined : await this.#web.tunnel(target, false, signal);
        client.write(TUNNEL_OPEN);
        if (server) splice(client, server);
        if (run) await this.#lookInside(client, target, run, signal).catch(() => client.destroy());
      } catch (error) {
        refuse(client, error);
      }
    });
  }

  async #lookInside(client: Duplex, target: Destination, run: RunWeb, signal: AbortSignal): Promise<void> {
    const isWebPort = target.port === 80 || target.port === 443;
    const patience = isWebPort ? signal : AbortSignal.any([signal, AbortSignal.timeout(SILENCE_MS)]);
    const first = await peek(client, patience);
    signal.throwIfAborted();
    if (!first && !patience.aborted) {
      // Browsers open connections that they never use.
      client.end();
    } else if (first?.[0] === TLS_HANDSHAKE) {
      const secureContext = await (await run.authority()).contextFor(target.host);
      const secured = new TLSSocket(client, { isServer: true, secureContext, ALPNProtocols: ["http/1.1", "http/1.0"] });
      this.#readHttp(secured, target, true);
    } else if (HTTP_REQUEST.test(first?.toString("latin1", 0, 10) ?? "")) {
      this.#readHttp(client, target, false);
    } else {
      splice(client, await this.#web.tunnel(target, false, signal));
    }
  }

  /** Requests go where the tunnel was to lead, whatever host they name. */
  #readHttp(connection: Duplex, target: Destination, isSecure: boolean): void {
    const origin = `${isSecure ? "https" : "http"}://${authorityOf(target)}`;
    createServer({ keepAliveTimeout: 0 }, (request, response) => {
      const url = request.url?.startsWith("/") && URL.parse(origin + request.url);
      if (url) this.#track(response, (signal) => forward(request, response, url, this.#web, signal));
      else response.writeHead(400).end();
    })
      .on("upgrade", (request, client, early) => {
        client.on("error", () => {}).unshift(early);
        this.#track(client, (signal) => this.#upgrade(request, client, target, isSecure, signal));
      })
      .emit("connection", connection);
    connection.resume();
  }

  /** A WebSocket passes unread. */
  async #upgrade(request: IncomingMessage, client: Duplex, to: Destination, isSecure: boolean, signal: AbortSignal) {
    try {
      const server = await this.#web.tunnel(to, isSecure, signal);
      const fields = request.rawHeaders.map((text, index) => (index % 2 === 0 ? `${text}: ` : `${text}\r\n`));
      server.write(`${request.method} ${request.url} HTTP/1.1\r\n${fields.join("")}\r\n`, "latin1");
      splice(client, server);
    } catch (error) {
      refuse(client, error);
    }
  }
}

/** The first bytes, which stay in the stream. Nothing if it ends or `signal` fires first. */
async function peek(stream: Duplex, signal: AbortSignal): Promise<Buffer | undefined> {
  await once(stream, "readable", { signal }).catch(() => {});
  const first: Buffer | null = stream.read();
  if (first) stream.unshift(first);
  return first ?? undefined;
}
