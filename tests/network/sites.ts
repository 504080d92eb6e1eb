import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, type IncomingMessage, type RequestListener, type Server } from "node:http";
import { createServer as createSecureServer, type ServerOptions } from "node:https";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { execa } from "execa";
import { Project } from "../support/project.ts";

/** Loopback, but not the address that a sandbox keeps for itself, so its clients use the proxy. */
export const SITE_ADDRESS = process.platform === "linux" ? "127.0.0.2" : "127.0.0.1";

/** A page, and the sources of an npm package and of a wheel. */
export const SITE_FILES = {
  "hello.txt": "hello",
  "package/package.json": '{"name": "tiny", "version": "1.0.0"}',
  "simple/tiny.html": '<a href="/tiny-1.0-py3-none-any.whl">tiny-1.0-py3-none-any.whl</a>',
  "wheel/tiny.py": "",
  "wheel/tiny-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n",
  "wheel/tiny-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
  "wheel/tiny-1.0.dist-info/RECORD": "",
};

/** A key, and a certificate for the site's address, which is also at `path`. */
export async function selfSigned() {
  const folder = new Project().path;
  const [keyPath, path] = [join(folder, "key.pem"), join(folder, "ca.pem")];
  await execa`openssl req -x509 -newkey ed25519 -nodes -keyout ${keyPath} -out ${path} -subj /CN=site -addext subjectAltName=IP:${SITE_ADDRESS}`;
  return { key: readFileSync(keyPath), cert: readFileSync(path), path };
}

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
