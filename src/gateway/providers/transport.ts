import { Readable } from "node:stream";
import { createSecureContext } from "node:tls";
import type { Dispatcher } from "undici";
import { isLoopback } from "../../catalog/access/host-pattern.ts";
import { messageOf } from "../../support/errors.ts";
import type { Json } from "../../support/json.ts";
import { CallFailure } from "../calls/call-failure.ts";

const MAX_REPLY_BYTES = 128 * 2 ** 20;
const TLS_RECORD_BYTES = 2 ** 14;

/** A TLS connection keeps a buffer the size of its largest write for good, so it is given one record at a time. */
export function payloadOf(body: Json, headers: Record<string, string>, { protocol }: URL) {
  const bytes = Buffer.from(JSON.stringify(body));
  return {
    headers: {
      "content-type": "application/json",
      "content-length": `${bytes.length}`,
      "user-agent": "matrix",
      ...headers,
    },
    body: protocol === "https:" ? inRecords(bytes) : bytes,
  };
}

/** Lets go of the bytes once they are sent, since the stream is held until the reply ends. */
function inRecords(bytes: Buffer): Readable {
  let rest: Buffer | undefined = bytes;
  return new Readable({
    highWaterMark: 1,
    read() {
      const record = rest?.subarray(0, TLS_RECORD_BYTES) ?? null;
      rest = rest && rest.length > TLS_RECORD_BYTES ? rest.subarray(TLS_RECORD_BYTES) : undefined;
      this.push(record);
    },
  });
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
