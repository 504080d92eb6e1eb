import type { IncomingMessage, ServerResponse } from "node:http";
import { StringDecoder } from "node:string_decoder";
import { CallFailure } from "./calls/call-failure.ts";

export async function readBody(request: IncomingMessage, maxMegabytes: number): Promise<string> {
  const maxBytes = maxMegabytes * 2 ** 20;
  const decoder = new StringDecoder();
  let text = "";
  let bytes = 0;
  // Read to the end even when too large: a client that is still sending would not see the refusal.
  for await (const chunk of request) {
    bytes += chunk.length;
    if (bytes <= maxBytes) text += decoder.write(chunk);
  }
  if (bytes > maxBytes) throw new CallFailure("rejected", 413, `The request is over ${maxMegabytes} MB.`);
  return text + decoder.end();
}

/** Text is taken to be JSON already. */
export function sendJson(response: ServerResponse, status: number, body: unknown): void {
  response
    .writeHead(status, { "content-type": "application/json" })
    .end(typeof body === "string" ? body : JSON.stringify(body));
}
