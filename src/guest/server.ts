import { on, once } from "node:events";
import { createServer, type Server, type Socket } from "node:net";
import type { Duplex } from "node:stream";
import { countProcesses, killProcesses, killStrays, runCommand } from "./commands.ts";
import { readStart, sendArchive, unpack, writeFiles } from "./files.ts";
import { changeFolders } from "./folders.ts";
import { rememberHooks, restoreHooks } from "./hooks.ts";
import { readHost } from "./host-reading.ts";
import { heldBytes } from "./memory-guard.ts";
import { Multiplexer, type Stream } from "./multiplexer.ts";
import { countBusyThreads, settle } from "./processes.ts";
import { type Command, KEPT_OUTPUT_BYTES, type Operations, type Request, type Usage } from "./protocol.ts";
import { reportFolder } from "./report-folder.ts";

// biome-ignore lint/suspicious/noConfusingVoidType: most operations have nothing to say.
type Reply = string | Buffer | undefined | void;
type Handler<Name extends keyof Operations> = (args: Operations[Name], stream: Stream) => Reply | Promise<Reply>;

const handlers: { [Name in keyof Operations]: Handler<Name> } = {
  unpack,
  async run({ commandBytes, cpus }, stream) {
    const stop = new AbortController();
    stream.once("end", () => stop.abort());
    const command = await readCommand(stream, commandBytes);
    return JSON.stringify(await runCommand(command, cpus, stop.signal));
  },
  kill: ({ only }) => (only ? killStrays() : killProcesses()),
  count: () => String(countProcesses()),
  ping: () => {},
  settle,
  write: writeFiles,
  folders: changeFolders,
  usage: () => JSON.stringify({ memoryBytes: heldBytes(), busyThreads: countBusyThreads() } satisfies Usage),
  host: () => JSON.stringify(readHost()),
  remember_hooks: ({ workspace }) => rememberHooks(workspace),
  restore_hooks: ({ workspace, allowed }) =>
    restoreHooks(workspace, allowed)
      .join("\0")
      .slice(0, KEPT_OUTPUT_BYTES / 4),
  read: ({ path, maxBytes }) => readStart(path, maxBytes),
  archive: ({ folder }, stream) => sendArchive(folder, stream),
  report: reportFolder,
  listen: ({ port }) => listen(port),
  accept: async ({ port }, stream) => splice(await accept(port), stream),
};

export function serve(channel: Duplex): void {
  new Multiplexer(channel, (stream, request) => {
    answer(JSON.parse(request), stream).catch((error: Error) => stream.fail(error.message));
  });
  channel.once("close", () => {
    for (const server of servers) server.close();
  });
}

async function answer<Name extends keyof Operations>({ operation, args }: Request<Name>, stream: Stream) {
  const reply = await handlers[operation](args, stream);
  stream.end(reply);
}

function readCommand(stream: Stream, bytes: number): Promise<Command> {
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

const HOST = "127.0.0.1";

const servers: Server[] = [];
const arrivals = new Map<number, AsyncIterator<Socket[]>>();

async function listen(port: number): Promise<void> {
  const server = createServer({ allowHalfOpen: true, noDelay: true, pauseOnConnect: true });
  await once(server.listen(port, HOST), "listening");
  servers.push(server);
  arrivals.set(port, on(server, "connection"));
}

async function accept(port: number): Promise<Socket> {
  const arrival = await arrivals.get(port)?.next();
  if (!arrival) throw new Error(`nothing listens on port ${port}`);
  return arrival.value[0];
}

/** Carries bytes both ways. Each direction ends by itself, and a failure on one side closes the other. */
function splice(socket: Socket, stream: Stream): Promise<void> {
  socket.on("error", () => stream.destroy());
  stream.on("close", () => socket.destroySoon());
  stream.begin();
  stream.pipe(socket).pipe(stream, { end: false });
  return new Promise((resolve) => socket.once("end", resolve));
}
