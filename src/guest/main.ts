/** PID 1 of every sandbox. It serves the host until the channel closes, and the sandbox ends with it. */
import { appendFileSync, readFileSync } from "node:fs";
import { Socket } from "node:net";
import { hostname } from "node:os";
import { serve } from "./server.ts";
import { duplexOf } from "./streams.ts";

// The entry point moves the channel off stdio, where `echo > /proc/1/fd/1` would corrupt it.
const input = new Socket({ fd: 3, writable: false });
const output = new Socket({ fd: 4, readable: false });

// PID 1 is spared signals only if it has no handler for them, and Node.js has its own for these.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => {});

// A container without a network gets an empty hosts file.
if (!readFileSync("/etc/hosts", { encoding: "utf8", flag: "a+" }).includes("localhost")) {
  appendFileSync("/etc/hosts", `127.0.0.1 localhost ${hostname()}\n::1 localhost\n`);
}

input.on("close", () => process.exit(0));
serve(duplexOf(input, output));
