import { randomUUID } from "node:crypto";
import type { Readable } from "node:stream";
import type { WriteStream } from "node:tty";
import { quote } from "shlex";
import { inlineFile } from "../../catalog/files/files.ts";
import { BUSYBOX, UNIT_DIR } from "../../sandbox/layout.ts";
import type { Command, Sandbox } from "../../sandbox/sandbox.ts";
import { UnitError } from "../../support/errors.ts";
import { connectionOf, openLine } from "./connection.ts";

const LOGIN = `${UNIT_DIR}/terminal`;

export interface Terminal {
  /** In raw mode. */
  keys: Readable;
  screen: WriteStream;
  type: string | undefined;
}

/** Runs a command on a pseudo-terminal in the sandbox, and gives its exit code. */
export async function runInTerminal(sandbox: Sandbox, command: Command, terminal: Terminal): Promise<number> {
  const { keys, screen } = terminal;
  // The exit code follows the output on the same line, so none of that can be lost.
  const mark = `\0${randomUUID()}`;
  const login = [
    `#!${BUSYBOX} sh`,
    `stty sane tab0 iutf8 cols ${screen.columns} rows ${screen.rows}`,
    "trap : INT QUIT",
    `printf '\\0%s' ${mark.slice(1)}`,
    command.argv.map((word) => quote(word)).join(" "),
    `printf '\\0%s%03d' ${mark.slice(1)} $?`,
    "exec sleep infinity",
  ];
  const [line] = await Promise.all([
    openLine(sandbox, 0),
    sandbox.upload([inlineFile(LOGIN, login.join("\n"), 0o755)]),
  ]);
  const ended = sandbox.run({
    ...command,
    argv: [BUSYBOX, "sh", "-c", `exec ${line.connect} ${BUSYBOX} telnetd -i -K -f /dev/null -l ${LOGIN}`],
    env: { ...command.env, TERM: knownTerminal(terminal.type) },
  });
  const connection = await connectionOf(line, ended);

  using listening = new DisposableStack();
  const type = (bytes: Buffer) => connection.write(encodeKeys(bytes));
  const resize = () => connection.write(encodeSize(screen.columns, screen.rows));
  listening.defer(() => void keys.off("data", type).pause());
  listening.defer(() => void screen.off("resize", resize));
  screen.on("resize", resize);

  let [pending, hasBegun] = ["", false];
  for await (const text of decodeOutput(connection)) {
    pending += text;
    if (!hasBegun) {
      if (!pending.includes(mark)) continue;
      [pending, hasBegun] = [pending.slice(pending.indexOf(mark) + mark.length), true];
      keys.on("data", type);
    }
    const end = startOfMark(pending, mark);
    await new Promise((resolve) => screen.write(pending.slice(0, end), "latin1", resolve));
    pending = pending.slice(end);
    if (pending.length >= mark.length + 3) return Number(pending.slice(mark.length, mark.length + 3));
  }
  throw new UnitError("sandbox", `the terminal was closed. ${(await ended).stderr.text}`.trim());
}

/** Where the mark begins, or may once more has arrived. Otherwise the text's end. */
function startOfMark(text: string, mark: string): number {
  if (text.includes(mark)) return text.indexOf(mark);
  const last = text.lastIndexOf("\0");
  return last >= 0 && mark.startsWith(text.slice(last)) ? last : text.length;
}

/** An image describes only the common terminals, and every newer one imitates xterm. */
function knownTerminal(type = ""): string {
  return /^(dumb|linux|vt\d+|(xterm|screen|tmux)(-256color)?)$/.test(type) ? type : "xterm-256color";
}

/** As much of Telnet (RFC 854 and 1073) as busybox's server speaks. It is the guest's one way to make a terminal. */

const [COMMAND, BEGIN_OPTION, END_OPTION, WINDOW_SIZE] = [255, 250, 240, 31];

function encodeKeys(keys: Buffer): Buffer {
  return Buffer.from(keys.toString("latin1").replaceAll("\xff", "\xff\xff"), "latin1");
}

function encodeSize(columns: number, rows: number): Buffer {
  // The server would misread an escaped 255.
  const size = [columns, rows].flatMap((length) => [length >> 8, length & 255]).map((byte) => Math.min(byte, 254));
  return Buffer.from([COMMAND, BEGIN_OPTION, WINDOW_SIZE, ...size, COMMAND, END_OPTION]);
}

/** The terminal's output, one character for each byte, without the server's offers of options. */
export async function* decodeOutput(connection: AsyncIterable<Buffer>): AsyncGenerator<string> {
  let unfinished = "";
  for await (const chunk of connection) {
    const text = unfinished + chunk.toString("latin1");
    unfinished = "";
    yield text.replace(/\xff(?:\xff|[^\xff].|[^\xff]?$)/gs, (command) => {
      if (command === "\xff\xff") return "\xff";
      if (command.length < 3) unfinished = command;
      return "";
    });
  }
}
