import type { IncomingMessage, ServerResponse } from "node:http";
import { StringDecoder } from "node:string_decoder";
import { CallFailure } from "./calls/call-failure.ts";

/** Changes a body as it arrives. */
export type BodyFilter = (chunks: AsyncIterable<Buffer>) => AsyncIterable<Buffer>;

export async function readBody(request: IncomingMessage, maxMegabytes: number, filter?: BodyFilter): Promise<string> {
  const chunks = chunksOf(request, maxMegabytes);
  const decoder = new StringDecoder();
  let text = "";
  for await (const chunk of filter?.(chunks) ?? chunks) text += decoder.write(chunk);
  return text + decoder.end();
}

async function* chunksOf(request: IncomingMessage, maxMegabytes: number): AsyncIterable<Buffer> {
  const maxBytes = maxMegabytes * 2 ** 20;
  let bytes = 0;
  // Read to the end even when too large: a client that is still sending would not see the refusal.
  for await (const chunk of request) {
    bytes += chunk.length;
    if (bytes <= maxBytes) yield chunk;
  }
  if (bytes > maxBytes) throw new CallFailure("rejected", 413, `The request is over ${maxMegabytes} MB.`);
}

/** Text is taken to be JSON already. */
export function sendJson(response: ServerResponse, status: number, body: unknown): void {
  response
    .writeHead(status, { "content-type": "application/json" })
    .end(typeof body === "string" ? body : JSON.stringify(body));
}
