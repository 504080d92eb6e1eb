import { on, once } from "node:events";
import { constants, performServerHandshake, type ServerHttp2Stream } from "node:http2";
import { createServer, type Socket } from "node:net";
import type { Duplex } from "node:stream";
import { countProcesses, killProcesses, killStrays, runCommand } from "./commands.ts";
import { readStart, sendArchive, unpack } from "./files.ts";
import { changeFolders } from "./folders.ts";
import { rememberHooks, restoreHooks } from "./hooks.ts";
import { readHost } from "./host-reading.ts";
import { heldBytes } from "./memory-guard.ts";
import { countBusyThreads, settle } from "./processes.ts";
import {
  ARGUMENTS_HEADER,
  CHANNEL_SETTINGS,
  type Command,
  KEPT_OUTPUT_BYTES,
  type Operations,
  SESSION_WINDOW_BYTES,
  type Usage,
} from "./protocol.ts";
import { reportFolder } from "./report-folder.ts";

type Handlers = { [Name in keyof Operations]: (args: Operations[Name], stream: ServerHttp2Stream) => Promise<void> };

const handlers: Handlers = {
  async unpack(args, stream) {
    await unpack(args, stream);
    reply(stream);
  },
  async run({ commandBytes, cpus }, stream) {
    const stop = new AbortController();
    stream.once("end", () => stop.abort());
    const command = await readCommand(stream, commandBytes);
    reply(stream, JSON.stringify(await runCommand(command, cpus, stop.signal)));
  },
  async kill({ only }, stream) {
    await (only ? killStrays() : killProcesses());
    reply(stream);
  },
  async count(_args, stream) {
    reply(stream, String(countProcesses()));
  },
  async settle(_args, stream) {
    await settle();
    reply(stream);
  },
  async folders(changes, stream) {
    changeFolders(changes);
    reply(stream);
  },
  async usage(_args, stream) {
    reply(stream, JSON.stringify({ memoryBytes: heldBytes(), busyThreads: countBusyThreads() } satisfies Usage));
  },
  async host(_args, stream) {
    reply(stream, JSON.stringify(readHost()));
  },
  async remember_hooks({ workspace }, stream) {
    rememberHooks(workspace);
    reply(stream);
  },
  async restore_hooks({ workspace, allowed }, stream) {
    reply(
      stream,
      restoreHooks(workspace, allowed)
        .join("\0")
        .slice(0, KEPT_OUTPUT_BYTES / 4),
    );
  },
  async read({ path, maxBytes }, stream) {
    reply(stream, readStart(path, maxBytes));
  },
  async archive({ folder }, stream) {
    stream.respond();
    await sendArchive(folder, stream);
    stream.end();
  },
  async report(args, stream) {
    stream.respond();
    await reportFolder(args, stream);
    stream.end();
  },
  async listen({ port }, stream) {
    await listen(port);
    reply(stream);
  },
  async accept({ port }, stream) {
    splice(await accept(port), stream);
  },
};

export function serve(channel: Duplex): void {
  const session = performServerHandshake(channel, { settings: CHANNEL_SETTINGS, maxSessionMemory: 256 });
  session.setLocalWindowSize(SESSION_WINDOW_BYTES);
  session.on("stream", (stream, headers) => {
    // The host resets streams that it no longer wants.
    stream.on("error", () => {});
    const handler = handlers[String(headers[":path"]).slice(1) as keyof Operations];
    const args = JSON.parse(Buffer.from(String(headers[ARGUMENTS_HEADER]), "base64").toString());
    handler(args, stream).catch((error: Error) => {
      if (stream.headersSent) stream.close(constants.NGHTTP2_INTERNAL_ERROR);
      else reply(stream, error.message, 500);
    });
  });
}

function readCommand(stream: ServerHttp2Stream, bytes: number): Promise<Command> {
  const chunks: Buffer[] = [];
  let missing = bytes;
  return new Promise((resolve) => {
    stream.on("data", (chunk: Buffer) => {
      chunks.push(chunk);
      missing -= chunk.length;
      if (missing === 0) resolve(JSON.parse(Buffer.concat(chunks).toString()));
    });
  });
}

function reply(stream: ServerHttp2Stream, body?: string | Buffer, status = 200): void {
  if (stream.closed || stream.destroyed) return;
  stream.respond({ ":status": status });
  stream.end(body);
}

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
