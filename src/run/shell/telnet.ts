/** As much of Telnet (RFC 854 and 1073) as busybox's server speaks. It is the guest's one way to make a terminal. */

const [COMMAND, BEGIN_OPTION, END_OPTION, WINDOW_SIZE] = [255, 250, 240, 31];

export function encodeKeys(keys: Buffer): Buffer {
  return Buffer.from(keys.toString("latin1").replaceAll("\xff", "\xff\xff"), "latin1");
}

export function encodeSize(columns: number, rows: number): Buffer {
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
