/** Sends a stand-in changed copies of a request that it accepted. */
import { type Json, objectOf } from "../../src/support/json.ts";
import type { SeenRequest, StandIn } from "./index.ts";

/** Values by their place, such as `messages.2.content`. `undefined` removes one, and `headers.` begins a header's name. */
export type Edits = Record<string, unknown>;

/** The response, and what the stand-in noted of the request. */
export async function resend(provider: StandIn, original: SeenRequest | undefined, edits: Edits = {}) {
  const { "content-length": _, host: __, ...headers } = original?.headers ?? {};
  const request = structuredClone({ headers, body: original?.body });
  for (const [place, value] of Object.entries(edits)) {
    const keys = (place.startsWith("headers.") ? place : `body.${place}`).split(".");
    const last = keys.pop() ?? "";
    const parent = keys.reduce((within, key) => within[key] as Json, request as Json);
    if (value !== undefined) parent[last] = value;
    else if (Array.isArray(parent)) parent.splice(Number(last), 1);
    else delete parent[last];
  }
  const response = await fetch(new URL(original?.path ?? "", provider.entry.base_url), {
    method: "POST",
    headers: request.headers as Record<string, string>,
    body: JSON.stringify(request.body),
  });
  const body: unknown = await response.json();
  return {
    status: response.status,
    headers: response.headers,
    body,
    reply: objectOf(body),
    seen: provider.requests.at(-1) as SeenRequest,
  };
}
