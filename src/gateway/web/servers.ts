import { once } from "node:events";
import { request as httpRequest, type IncomingMessage } from "node:http";
import { Readable } from "node:stream";
import { canonicalHost } from "../../catalog/access/host-pattern.ts";
import { credentialsFor, dialProxy, dialWeb, proxiedAddress } from "../network/dial.ts";
import { destinationOf, type Egress, Refusal } from "../network/egress.ts";
import type { Source, WebHeaders, WebReply, WebRequest } from "./exchange.ts";

const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|expect)$/;

/** The servers that a unit's rules let it reach. */
export class Servers implements Source {
  readonly #egress: Egress;

  constructor(egress: Egress) {
    this.#egress = egress;
  }

  async admit({ url }: WebRequest, address?: string) {
    const destination = destinationOf(url);
    if (!destination) throw new Refusal(`${url.href.slice(0, 200)} is not an http or https address.`);
    return this.#egress.admit(destination, url.protocol === "https:", address);
  }

  async ask(request: WebRequest, signal: AbortSignal): Promise<WebReply> {
    const { method, url, headers, body } = request;
    const isSecure = url.protocol === "https:";
    const route = await this.admit(request);
    // Many proxies allow no tunnel to port 80, so one that is to look the name up gets the request as it came.
    const relay = !isSecure && route.addresses.length === 0 ? route.proxy : undefined;
    const socket = await (relay ? dialProxy(relay, signal) : dialWeb(route, isSecure, signal));
    const address = route.proxy ? proxiedAddress(route) : canonicalHost(socket.remoteAddress ?? "");
    const outgoing = httpRequest({
      createConnection: () => socket,
      method,
      path: `${relay ? url.origin : ""}${url.pathname}${url.search}`,
      headers: {
        ...headers,
        ...(body && !headers["content-length"] && { "transfer-encoding": "chunked" }),
        ...(relay && credentialsFor(relay)),
        host: url.host,
      },
    }).on("error", () => {});
    Readable.from(body ?? [], { objectMode: false })
      .on("error", (error) => outgoing.destroy(error))
      .pipe(outgoing);
    const [reply] = (await once(outgoing, "response", { signal })) as [IncomingMessage];
    return { status: reply.statusCode ?? 502, headers: endToEnd(reply), body: reply, address };
  }
}

export function endToEnd({ headers }: IncomingMessage): WebHeaders {
  const named = headers.connection?.toLowerCase().split(/\s*,\s*/) ?? [];
  const isHopByHop = (name: string) => HOP_BY_HOP.test(name) || (named.includes(name) && name !== "content-length");
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !isHopByHop(name)));
}
