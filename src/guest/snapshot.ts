/**
 * Makes the snapshot from which Node.js starts every guest, when the guest's image is built. A small unit's guest would
 * otherwise spend much of its time compiling the same functions as the last, so this rehearses a unit to have them compiled.
 */
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { buffer } from "node:stream/consumers";
import { startupSnapshot } from "node:v8";
import { BUSYBOX, GATEWAY_PORT, GUEST_DIR } from "../sandbox/layout.ts";
import type { Report } from "./listing.ts";
import type * as Guest from "./main.ts";
import { Multiplexer } from "./multiplexer.ts";
import type { Command, Operations } from "./protocol.ts";
import { duplexOf } from "./streams.ts";

const evaluate = new Function("require", "module", `${readFileSync(`${GUEST_DIR}/guest.cjs`)}\nreturn module.exports`);

/** Each time anew, so that a guest keeps the rehearsal's compiled code and nothing that it read or did. */
function loadGuest(): typeof Guest {
  return evaluate(require, {});
}

startupSnapshot.setDeserializeMainFunction(() => loadGuest().main(process.argv.slice(1)));
void rehearse();

/** It must close all that it opens. V8's newest globals, such as `DisposableStack`, are missing until a guest starts. */
async function rehearse(): Promise<void> {
  const folder = mkdtempSync("/rehearsal-");
  const server = createServer().listen(`${folder}/socket`);
  const line = connect(`${folder}/socket`);
  const [socket] = await once(server, "connection");
  server.close();
  loadGuest().serve(duplexOf(socket, socket));

  const host = new Multiplexer(line);
  const open = <Name extends keyof Operations>(operation: Name, args: Operations[Name]) =>
    host.open(JSON.stringify({ operation, args }));
  const ask = <Name extends keyof Operations>(operation: Name, args: Operations[Name], body?: Buffer) =>
    buffer(open(operation, args).end(body));

  await ask("folders", { remove: [`${folder}/a`], make: [{ path: `${folder}/a`, owner: "0", mode: 0o700 }] });
  const file: Report = { type: "file", path: `${folder}/b/file`, mode: 0o644, size: 1, mtime: 0 };
  await ask("write", { owned: [] }, Buffer.from(`${JSON.stringify(file)}\n.`));
  await ask("archive", { folder: `${folder}/none` });
  await ask("remember_hooks", { workspace: folder });
  const callGateway = async () => {
    await ask("listen", { port: GATEWAY_PORT });
    const connection = open("accept", { port: GATEWAY_PORT });
    connection.pipe(connection);
    await buffer(connect(GATEWAY_PORT, "127.0.0.1").end("hello"));
  };
  // A builder may give no loopback.
  await callGateway().catch(() => {});
  const command: Command = {
    argv: [BUSYBOX, "sh", "-c", "echo hello | tee out; sleep 0.3"],
    cwd: folder,
    stopsAlone: true,
  };
  const body = Buffer.from(JSON.stringify(command));
  const running = open("run", { commandBytes: body.length, cpus: 1 });
  running.write(body);
  await buffer(running);
  await ask("count", {});
  await ask("usage", {});
  await ask("read", { path: `${folder}/out`, maxBytes: 100 });
  await ask("report", { folder });

  line.destroy();
  rmSync(folder, { recursive: true });
}
