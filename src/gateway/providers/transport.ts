import { createHash } from "node:crypto";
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

/** Headers that vouch for a request, given the others and a way to hash its body. */
export type Sign = (url: URL, headers: Record<string, string>, sha256: () => string) => Promise<Record<string, string>>;

/** A request as it goes to a provider. */
export interface Wire {
  url: URL;
  headers: Record<string, string>;
  body: Json;
}

export async function payloadOf({ url, headers, body }: Wire, images?: Images, sign?: Sign) {
  const text = JSON.stringify(body);
  const store = holdsTicket(text) ? images : undefined;
  const whole = Buffer.from(store ? "" : text);
  // A signature goes before the body, so images are then read twice, one at a time.
  const pieces = () => store?.putBack(text) ?? [whole];
  const all = {
    "content-type": "application/json",
    "content-length": `${store ? bytesWithImages(text) : whole.length}`,
    "user-agent": "matrix",
    ...headers,
  };
  return {
    headers: { ...all, ...(await sign?.(url, all, () => sha256Of(pieces()))) },
    body: url.protocol === "https:" ? streamOf(inRecords(pieces())) : store ? streamOf(pieces()) : whole,
  };
}

function sha256Of(pieces: Iterable<Buffer | string>): string {
  const hash = createHash("sha256");
  for (const piece of pieces) hash.update(piece);
  return hash.digest("hex");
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

/** Turns the bytes of a reply into the text that its protocol reads. */
export type Decoder = (bytes: AsyncIterable<Uint8Array>) => AsyncIterable<string>;

export async function* decode(body: Dispatcher.ResponseData["body"], decoder: Decoder = utf8): AsyncIterable<string> {
  const bytes = bytesOf(body);
  try {
    yield* decoder(bytes);
  } catch (error) {
    throw new CallFailure("broken", 502, `the reply was cut short: ${messageOf(error)}`);
  } finally {
    // A decoder may keep hold of the body, which could then not be read to its end.
    await bytes.return(undefined);
  }
}

async function* bytesOf(body: Dispatcher.ResponseData["body"]): AsyncGenerator<Uint8Array> {
  let count = 0;
  for await (const chunk of body.iterator({ destroyOnReturn: false })) {
    count += chunk.length;
    if (count > MAX_REPLY_BYTES) throw new Error("it is over 128 MB");
    yield chunk;
  }
}

async function* utf8(bytes: AsyncIterable<Uint8Array>): AsyncIterable<string> {
  const decoder = new TextDecoder();
  for await (const chunk of bytes) yield decoder.decode(chunk, { stream: true });
}
