import type { Duplex } from "node:stream";
import { BUSYBOX, GATEWAY_PORT } from "../../sandbox/layout.ts";
import type { CommandResult, Sandbox } from "../../sandbox/sandbox.ts";
import { UnitError } from "../../support/errors.ts";

const FIRST_PORT = GATEWAY_PORT + 10;

/** One byte stream between a program in the sandbox and the host, over the guest's channel. */
export interface Line {
  /** The words that run a program with the line as its stdin and stdout. */
  connect: string;
  connection: Promise<Duplex>;
}

export async function openLine(sandbox: Sandbox, number: number): Promise<Line> {
  const port = FIRST_PORT + number;
  const { promise, resolve } = Promise.withResolvers<Duplex>();
  await sandbox.listen(port, (connection) => resolve(connection.on("error", () => {})));
  return { connect: `${BUSYBOX} nc 127.0.0.1 ${port} -e`, connection: promise };
}

/** Fails if the command that was to connect complains instead. */
export function connectionOf({ connection }: Line, ended: Promise<CommandResult>): Promise<Duplex> {
  const failed = ended.then(({ stderr }) => {
    if (stderr.text) throw new UnitError("sandbox", `the shell could not start: ${stderr.text.trim()}`);
    return connection;
  });
  return Promise.race([connection, failed]);
}
