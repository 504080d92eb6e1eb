import { once } from "node:events";
import { realpathSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { hostname, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { digestOf } from "../digest.ts";
import { InputError } from "../errors.ts";
import type { RunFolder } from "./run-folder.ts";

export interface RunLock extends Disposable {
  /** Names the run on a shared engine, the same each time it is started. */
  owner: string;
}

/** The lock is a listening socket, which the kernel releases however its process dies. */
export async function lockRun(folder: RunFolder): Promise<RunLock> {
  const owner = ownerOf(folder);
  const server = createServer((socket) => socket.destroy()).unref();
  await once(server.listen(await freeAddress(`matrix-${owner}`)), "listening").catch((error) => {
    if (error.code !== "EADDRINUSE") throw error;
    throw new InputError(`The run "${folder.run}" is already going on. Wait for it, or start another with --name.`);
  });
  return { owner, [Symbol.dispose]: () => server.close() };
}

export function ownerOf({ resultsPath, run }: RunFolder): string {
  return digestOf([hostname(), realpathSync(dirname(resultsPath)), run]);
}

async function freeAddress(name: string): Promise<string> {
  if (process.platform === "linux") return `\0${name}`;
  if (process.platform === "win32") return `\\\\.\\pipe\\${name}`;
  // Elsewhere a socket is a file, which outlives a killed process.
  const path = join(tmpdir(), name);
  await once(connect(path).end(), "connect").catch(() => rmSync(path, { force: true }));
  return path;
}
