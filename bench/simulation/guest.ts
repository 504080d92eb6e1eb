import { EventEmitter, on, once } from "node:events";
import { performServerHandshake, type ServerHttp2Stream } from "node:http2";
import type { Duplex } from "node:stream";
import { buffer } from "node:stream/consumers";
import { inlineFile } from "../../src/catalog/files/files.ts";
import { CHANNEL_SETTINGS, type CommandResult, SESSION_WINDOW_BYTES } from "../../src/guest/protocol.ts";
import { reportsOf } from "../../src/run/attempt/receive-folder.ts";
import { converse } from "./agent.ts";

const WORKSPACE = await buffer(reportsOf([inlineFile("out.txt", "done"), inlineFile("data", Buffer.alloc(50_000))]));
const SILENT = { text: "", bytes: 0, truncated: false };
const RESULT: CommandResult = {
  exitCode: 0,
  stopped: false,
  outOfMemory: false,
  diskFull: false,
  hostOutOfMemory: false,
  starvedMs: 0,
  stdout: SILENT,
  stderr: SILENT,
};

/** Speaks the guest's protocol with no container behind it. Its one command is the agent. */
export function serveGuest(channel: Duplex, unit: string): void {
  const host = new EventEmitter();
  const accepts = on(host, "accept");
  const connect = async () => {
    const [stream]: ServerHttp2Stream[] = (await accepts.next()).value;
    stream.respond();
    return stream;
  };
  const answer = async (operation: string | undefined, stream: ServerHttp2Stream) => {
    stream.resume();
    if (operation === "/unpack") await once(stream, "end");
    if (operation === "/report") return WORKSPACE;
    if (operation === "/run") return converse(unit, connect).then(() => JSON.stringify(RESULT));
  };

  const session = performServerHandshake(channel, { settings: CHANNEL_SETTINGS }).on("error", () => {});
  session.setLocalWindowSize(SESSION_WINDOW_BYTES);
  session.on("stream", async (stream, { ":path": operation }) => {
    stream.on("error", () => {});
    if (operation === "/accept") return void host.emit("accept", stream);
    const body = await answer(operation, stream);
    stream.respond();
    stream.end(body);
  });
}
