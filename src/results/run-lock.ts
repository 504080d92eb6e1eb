import { once } from "node:events";
import { realpathSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { hostname, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { type Shard, shardName } from "../plan/shard.ts";
import { digestOf } from "../support/digest.ts";
import { InputError } from "../support/errors.ts";
import type { RunFolder } from "./run-folder.ts";
import { readShards } from "./saved-shards.ts";

export interface RunLock extends Disposable {
  /** Names the run on a shared engine, the same each time it is started. */
  owner: string;
}

/**
 * The lock is a listening socket, which the kernel releases however its process dies. Shards of a run have one each, so
 * that they can share its folder, and the lock of the whole run excludes them all.
 */
export async function lockRun(folder: RunFolder, shard?: Shard): Promise<RunLock> {
  const owner = ownerOf(folder, shard);
  using held = new DisposableStack();
  const server = createServer((socket) => socket.destroy()).unref();
  await once(server.listen(await freeAddress(`matrix-${owner}`)), "listening").catch((error) => {
    throw error.code === "EADDRINUSE" ? goingOn(folder, shard) : error;
  });
  held.defer(() => server.close());
  if (shard) await requireIdle(folder);
  else for (const saved of readShards(folder)) await requireIdle(folder, saved);
  held.move();
  return { owner, [Symbol.dispose]: () => server.close() };
}

/** Refuses if that lock is held. */
export async function requireIdle(folder: RunFolder, shard?: Shard): Promise<void> {
  if (await answers(await freeAddress(`matrix-${ownerOf(folder, shard)}`))) throw goingOn(folder, shard);
}

export function ownerOf({ resultsPath, run }: RunFolder, shard?: Shard): string {
  return digestOf([hostname(), realpathSync(dirname(resultsPath)), run, ...(shard ? [shardName(shard)] : [])]);
}

function goingOn({ run }: RunFolder, shard?: Shard): InputError {
  const subject = shard ? `Shard ${shardName(shard)} of the run` : "The run";
  return new InputError(`${subject} "${run}" is already going on. Wait for it, or start another with --name.`);
}

function answers(address: string): Promise<boolean> {
  return once(connect(address).end(), "connect").then(
    () => true,
    () => false,
  );
}

async function freeAddress(name: string): Promise<string> {
  if (process.platform === "linux") return `\0${name}`;
  if (process.platform === "win32") return `\\\\.\\pipe\\${name}`;
  // Elsewhere a socket is a file, which outlives a killed process.
  const path = join(tmpdir(), name);
  if (!(await answers(path))) rmSync(path, { force: true });
  return path;
}
