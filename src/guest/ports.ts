import { on, once } from "node:events";
import type { ServerHttp2Stream } from "node:http2";
import { createServer, type Socket } from "node:net";

const HOST = "127.0.0.1";

const arrivals = new Map<number, AsyncIterator<Socket[]>>();

export async function listen(port: number): Promise<void> {
  const server = createServer({ allowHalfOpen: true, noDelay: true, pauseOnConnect: true });
  await once(server.listen(port, HOST), "listening");
  arrivals.set(port, on(server, "connection"));
}

export async function accept(port: number): Promise<Socket> {
  const arrival = await arrivals.get(port)?.next();
  if (!arrival) throw new Error(`nothing listens on port ${port}`);
  return arrival.value[0];
}

/** Carries bytes both ways. Each direction ends by itself, and a failure on one side closes the other. */
export function splice(socket: Socket, stream: ServerHttp2Stream): void {
  socket.on("error", () => stream.destroy());
  stream.on("close", () => socket.destroySoon());
  stream.respond();
  socket.pipe(stream).pipe(socket);
}
