import type { Readable } from "node:stream";
import { KEPT_OUTPUT_BYTES, type Output } from "./protocol.ts";

const HALF = KEPT_OUTPUT_BYTES / 2;

/** Drains a stream of any length in constant memory. The returned function gives what has been kept so far. */
export function captureOutput(stream: Readable): () => Output {
  let head = Buffer.alloc(0);
  let tail = Buffer.alloc(0);
  let bytes = 0;
  stream.on("data", (chunk: Buffer) => {
    bytes += chunk.length;
    const room = HALF - head.length;
    if (room > 0) head = Buffer.concat([head, chunk.subarray(0, room)]);
    if (chunk.length > room) tail = Buffer.concat([tail, chunk.subarray(room).subarray(-HALF)]).subarray(-HALF);
  });
  return () => {
    const omitted = bytes - head.length - tail.length;
    const text = omitted > 0 ? `${head}\n[${omitted} bytes left out]\n${tail}` : Buffer.concat([head, tail]).toString();
    return { text, bytes, truncated: omitted > 0 };
  };
}
