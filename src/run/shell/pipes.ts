import type { Readable, Writable } from "node:stream";
import { finished } from "node:stream/promises";
import { BUSYBOX } from "../../sandbox/layout.ts";
import type { Command, Sandbox } from "../../sandbox/sandbox.ts";
import { connectionOf, type Line, openLine } from "./connection.ts";

/** Runs a command on the given streams, byte for byte, and gives its exit code once its output has ended. */
export async function runPiped(
  sandbox: Sandbox,
  command: Command,
  { stdin, stdout, stderr }: { stdin: Readable; stdout: Writable; stderr: Writable },
): Promise<number> {
  const [input, output, errors] = await Promise.all([openLine(sandbox, 0), openLine(sandbox, 1), openLine(sandbox, 2)]);
  // Each `nc` takes over descriptors 0 and 1, so the pipe that it serves is handed to it as 3.
  // BusyBox's `cat` would lock the pipe while it waits for input, and the command could then not exit.
  const reader = `${input.connect} ${BUSYBOX} sh -c 'exec dd bs=64k >&3 2>/dev/null' 3>&1`;
  const writer = ({ connect }: Line) => `${connect} ${BUSYBOX} sh -c 'exec cat <&3' 3<&0`;
  const script = `exec "$@" < <(exec ${reader}) > >(exec ${writer(output)}) 2> >(exec ${writer(errors)})`;
  const ended = sandbox.run({ ...command, argv: [BUSYBOX, "sh", "-c", script, "sh", ...command.argv] });

  const copy = async (line: Line, destination: Writable) => {
    const connection = await connectionOf(line, ended);
    // A reader that has seen enough, such as `head`, breaks the command's pipe too.
    destination.once("error", () => connection.destroy());
    connection.pipe(destination, { end: false });
    await finished(connection, { writable: false }).catch(() => {});
  };
  void input.connection.then((connection) => stdin.pipe(connection));
  const [{ exitCode }] = await Promise.all([ended, copy(output, stdout), copy(errors, stderr)]);
  return exitCode;
}
