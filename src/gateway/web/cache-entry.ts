import { addAbortListener } from "node:events";
import { createWriteStream, existsSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { replaceFile } from "../../support/atomic-file.ts";
import type { WebReply } from "./exchange.ts";

// An entry is one file: a line of JSON, and then the body as it came.

export type ReplyHead = Pick<WebReply, "status" | "headers" | "address">;

/** More than Node.js accepts as an address and headers together. */
const MAX_HEAD_BYTES = 2 ** 17;

export function entryPath(folder: string, key: string): string {
  return join(folder, `${key}.reply`);
}

export function writeEntry(path: string, head: ReplyHead & { url: string }, body: AsyncIterable<Buffer>) {
  async function* content() {
    yield `${JSON.stringify(head)}\n`;
    yield* body;
  }
  return replaceFile(path, (temporaryPath) => pipeline(content, createWriteStream(temporaryPath, { flush: true })));
}

/** Nothing if it is absent or damaged. */
export async function readEntry(path: string, signal: AbortSignal): Promise<WebReply | undefined> {
  if (!existsSync(path)) return undefined;
  const file = await open(path);
  try {
    const { buffer } = await file.read(Buffer.alloc(MAX_HEAD_BYTES));
    const start = buffer.indexOf("\n") + 1;
    const { status, headers, address }: ReplyHead = JSON.parse(buffer.toString("utf8", 0, start));
    const body = file.createReadStream({ start });
    addAbortListener(signal, () => body.destroy());
    return { status, headers, address, body };
  } catch {
    await file.close();
    return undefined;
  }
}
