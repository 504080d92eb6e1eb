import { createReadStream } from "node:fs";
import { writeFile } from "node:fs/promises";
import { replaceFile } from "../../support/atomic-file.ts";

const NEWLINE = 0x0a;

/** Each with its newline, so not the half line that a killed runner may leave. Readline would also end one at U+2028. */
export async function* linesOf(path: string): AsyncIterable<Buffer> {
  const pieces: Buffer[] = [];
  for await (const chunk of createReadStream(path) as AsyncIterable<Buffer>) {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      yield Buffer.concat([...pieces.splice(0), chunk.subarray(start, end + 1)]);
      start = end + 1;
    }
    pieces.push(chunk.subarray(start));
  }
}

/** Replaces the lines with these numbers, from 0, all at once. */
export function replaceLines(path: string, changes: ReadonlyMap<number, string>): Promise<void> {
  async function* changed() {
    const lines: Buffer[] = [];
    let [number, bytes] = [0, 0];
    for await (const line of linesOf(path)) {
      const change = changes.get(number++);
      lines.push(change === undefined ? line : Buffer.from(`${change}\n`));
      bytes += line.length;
      // Each piece costs a call of the system.
      if (bytes < 2 ** 18) continue;
      yield Buffer.concat(lines.splice(0));
      bytes = 0;
    }
    yield Buffer.concat(lines);
  }
  return replaceFile(path, (temporaryPath) => writeFile(temporaryPath, changed(), { flush: true }));
}
