import { once } from "node:events";
import { createServer, type IncomingMessage, type RequestListener, type Server } from "node:http";
import { createServer as createSecureServer, type ServerOptions } from "node:https";
import type { AddressInfo } from "node:net";

/** Loopback, but not the address that a sandbox keeps for itself, so its clients use the proxy. */
export const SITE_ADDRESS = process.platform === "linux" ? "127.0.0.2" : "127.0.0.1";

/** A web server of the test's own. */
export async function startSite(handler: RequestListener, tls?: ServerOptions, address = SITE_ADDRESS) {
  const requests: IncomingMessage[] = [];
  const server: Server = tls ? createSecureServer(tls, handler) : createServer(handler);
  server.on("request", (request) => requests.push(request));
  await once(server.listen(0, address), "listening");
  const { port } = server.address() as AddressInfo;
  const authority = `${address}:${port}`;
  return {
    server,
    requests,
    port,
    authority,
    url: `${tls ? "https" : "http"}://${authority}`,
    [Symbol.dispose]() {
      server.close().closeAllConnections();
    },
  };
}
