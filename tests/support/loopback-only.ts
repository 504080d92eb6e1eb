/**
 * Importing this makes a process fail any connection beyond loopback before it is made, and then exit with an error. A
 * cloud's library that finds no credentials goes on to ask a metadata address, which no test may reach.
 */
import { Socket } from "node:net";

const { connect } = Socket.prototype;

Socket.prototype.connect = function (this: Socket, ...args: unknown[]) {
  const [first, second] = args.flat();
  const host = typeof first === "object" ? (first as { host?: string }).host : second;
  if (typeof host !== "string" || ["127.0.0.1", "localhost", "::1"].includes(host))
    return Reflect.apply(connect, this, args);
  // A library would swallow the error.
  process.once("exit", () => {
    process.exitCode = 99;
  });
  console.error(`A test tried to connect to ${host}`);
  throw new Error(`${host} is not on loopback`);
};
