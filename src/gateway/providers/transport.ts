import { Readable } from "node:stream";
import { createSecureContext } from "node:tls";
import type { Dispatcher } from "undici";
import { isLoopback } from "../../catalog/access/host-pattern.ts";
import { messageOf } from "../../support/errors.ts";
import type { Json } from "../../support/json.ts";
import { CallFailure } from "../calls/call-failure.ts";
import { bytesWithImages, holdsTicket, type Images } from "../record/images.ts";

const MAX_REPLY_BYTES = 128 * 2 ** 20;
const TLS_RECORD_BYTES = 2 ** 14;

export function payloadOf(body: Json, headers: Record<string, string>, { protocol }: URL, images?: Images) {
  const text = JSON.stringify(body);
  const pieces = images && holdsTicket(text) ? images.putBack(text) : undefined;
  const whole = Buffer.from(pieces ? "" : text);
  return {
    headers: {
      "content-type": "application/json",
      "content-length": `${pieces ? bytesWithImages(text) : whole.length}`,
      "user-agent": "matrix",
      ...headers,
    },
    body: protocol === "https:" ? streamOf(inRecords(pieces ?? [whole])) : pieces ? streamOf(pieces) : whole,
  };
}

/** Takes a piece only when the connection has room. It is held until the reply ends, but holds no piece that was sent. */
function streamOf(pieces: Iterable<Buffer | string>): Readable {
  let rest: Iterator<Buffer | string> | undefined = pieces[Symbol.iterator]();
  return new Readable({
    objectMode: true,
    highWaterMark: 1,
    read() {
      const piece = rest?.next().value ?? null;
      if (piece === null) rest = undefined;
      this.push(piece);
    },
  });
}

/** A TLS connection keeps a buffer the size of its largest write for good, so it is given one record at a time. */
function* inRecords(pieces: Iterable<Buffer | string>): Iterable<Buffer | string> {
  for (const piece of pieces) {
    for (let at = 0; at < piece.length; at += TLS_RECORD_BYTES) {
      yield typeof piece === "string"
        ? piece.slice(at, at + TLS_RECORD_BYTES)
        : piece.subarray(at, at + TLS_RECORD_BYTES);
    }
  }
}

export async function dispatcherFor({ hostname, protocol }: URL): Promise<Dispatcher> {
  const { Agent, EnvHttpProxyAgent } = await import("undici");
  // Each connection would otherwise make and hold a context of its own.
  const options = protocol === "https:" ? { connect: { secureContext: createSecureContext() } } : {};
  return isLoopback(hostname) ? new Agent(options) : new EnvHttpProxyAgent(options);
}

export async function* decode(body: Dispatcher.ResponseData["body"]): AsyncIterable<string> {
  const decoder = new TextDecoder();
  let bytes = 0;
  try {
    for await (const chunk of body.iterator({ destroyOnReturn: false })) {
      bytes += chunk.length;
      if (bytes > MAX_REPLY_BYTES) throw new Error("it is over 128 MB");
      yield decoder.decode(chunk, { stream: true });
    }
  } catch (error) {
    throw new CallFailure("broken", 502, `the reply was cut short: ${messageOf(error)}`);
  }
}
