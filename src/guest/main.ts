/** PID 1 of every sandbox. It serves the host until the channel closes, and the sandbox ends with it. */
import { appendFileSync, readFileSync } from "node:fs";
import { Socket } from "node:net";
import { hostname } from "node:os";
import type { Duplex } from "node:stream";
import { guardMemory } from "./memory-guard.ts";
import { awaitRelay, relay } from "./relay.ts";
import { serve } from "./server.ts";
import { duplexOf } from "./streams.ts";

export { serve };

/** Only a Pod gives arguments: `relay GUEST`, or `await-relay GUEST [MEMORY_BYTES]`. */
export async function main([mode, guest = "", memoryBytes]: string[]): Promise<void> {
  if (mode === "relay") return relay(guest);

  // PID 1 is spared signals only if it has no handler for them, and Node.js has its own for these.
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => {});

  // A container without a network gets an empty hosts file.
  if (!readFileSync("/etc/hosts", { encoding: "utf8", flag: "a+" }).includes("localhost")) {
    appendFileSync("/etc/hosts", `127.0.0.1 localhost ${hostname()}\n::1 localhost\n`);
  }

  if (memoryBytes) guardMemory(Number(memoryBytes));
  serve(mode === "await-relay" ? endingGuest(await awaitRelay(guest)) : stdio());
}

/** The entry point moves the channel off stdio, where `echo > /proc/1/fd/1` would corrupt it. */
function stdio(): Duplex {
  return duplexOf(endingGuest(new Socket({ fd: 3, writable: false })), new Socket({ fd: 4, readable: false }));
}

function endingGuest(input: Socket): Socket {
  return input.on("close", () => process.exit(0));
}
