import { once } from "node:events";
import { request as httpRequest, type IncomingMessage, type RequestOptions } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { Gateway } from "../../src/gateway/gateway.ts";
import { modelOf, openUnit, type Unit } from "../gateway/support.ts";
import { Project } from "../support/project.ts";

export async function ask({ origin }: Unit, path: string, options: RequestOptions = {}, body?: string) {
  const request = httpRequest(origin, { path, agent: false, ...options }).on("error", () => {});
  if (body) request.write(body);
  const [response] = (await once(request.end(), "response")) as [IncomingMessage];
  return { status: response.statusCode, headers: response.headers, body: await text(response) };
}

export async function connect({ origin }: Unit, authority: string) {
  const request = httpRequest(origin, { method: "CONNECT", path: authority }).end();
  const [{ statusCode, headers }, socket, early] = await once(request, "connect");
  socket.unshift(early);
  return { status: statusCode, headers, socket };
}

/** Sends a GET through a tunnel, if it opens. */
export async function askThroughTunnel(unit: Unit, authority: string, path = "/") {
  const { status, socket } = await connect(unit, authority);
  if (status === 200) socket.write(`GET ${path} HTTP/1.0\r\n\r\n`);
  return { status, body: await text(socket) };
}

export async function callTool(unit: Unit, name: string, input: object) {
  return (await (await unit.post(`/tools/${name}`, input)).json()) as { result: string; failed: boolean };
}

/** A run's gateway, whose units may reach `listed`. They are closed with it. */
export function runWith(listed: string[], { cached = true, secrets = [] as string[] } = {}) {
  const stack = new AsyncDisposableStack();
  const model = modelOf({ api: "scripted" });
  const folder = join(new Project().path, "web-cache");
  const gateway = stack.use(new Gateway([model], { folder, secrets }));
  const network = { public: false, hosts: [], listed, ...(cached && { cached }) };
  return {
    folder,
    gateway,
    open: async (options: Parameters<typeof openUnit>[2] = {}) =>
      stack.use(await openUnit(gateway, model, { network, ...options })),
    [Symbol.asyncDispose]: () => stack.disposeAsync(),
  };
}
