import { EventEmitter, on, once } from "node:events";
import type { Duplex } from "node:stream";
import { buffer } from "node:stream/consumers";
import { inlineFile } from "../../src/catalog/files/files.ts";
import { Multiplexer, type Stream } from "../../src/guest/multiplexer.ts";
import type { CommandResult, Request } from "../../src/guest/protocol.ts";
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
    const [stream]: Stream[] = (await accepts.next()).value;
    stream.begin();
    return stream;
  };
  const answer = async (operation: Request["operation"], stream: Stream) => {
    stream.resume();
    if (operation === "write") await once(stream, "end");
    if (operation === "report") return WORKSPACE;
    if (operation === "run") return converse(unit, connect).then(() => JSON.stringify(RESULT));
  };

  new Multiplexer(channel, async (stream, request) => {
    const { operation }: Request = JSON.parse(request);
    if (operation === "accept") host.emit("accept", stream);
    else stream.end(await answer(operation, stream));
  });
}
