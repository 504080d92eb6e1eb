import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { BRAVE_KEY_VARIABLE } from "../../catalog/tasks/tools.ts";
import { objectOf, objectsOf, parseJson, stringOf } from "../../support/json.ts";
import { dispatcherFor } from "../providers/transport.ts";
import { readUpTo, type Source, type WebReply } from "../web/exchange.ts";
import type { UnitWeb } from "../web/unit-web.ts";
import { WebFailure } from "../web/web-failure.ts";

const TIMEOUT_MS = 30_000;
const MAX_RESULTS = 10;
const MAX_SEARCH_REPLY_MB = 5;

/** Asks from the host, at the address that the user gave: the agent chooses only the query. */
export function searchWeb(engine: string, query: string, web: UnitWeb, stop: AbortSignal): Promise<string> {
  // Recorded and cached under an address that holds no key, and that no sandbox can ask for.
  const url = new URL(`search:?${new URLSearchParams({ engine, query })}`);
  const source: Source = { ask: (_, signal) => askEngine(engine, query, signal), admit: async () => {} };
  const read = ({ status, headers, body }: WebReply) => {
    if (status !== 200) throw WebFailure.ofStatus("The search engine", status, headers["retry-after"]);
    return text(body);
  };
  const signal = AbortSignal.any([stop, AbortSignal.timeout(TIMEOUT_MS)]);
  return web.exchange({ method: "GET", url, headers: {} }, signal, read, source);
}

/** Nothing but the results is passed on, since the rest may repeat the key. */
async function askEngine(engine: string, query: string, signal: AbortSignal): Promise<WebReply> {
  const { url, headers } = searchRequest(engine, query);
  const { request } = await import("undici");
  const dispatcher = await dispatcherFor(url);
  try {
    const { statusCode: status, ...reply } = await request(url, { dispatcher, headers, signal });
    if (status !== 200) {
      return { status, headers: { "retry-after": reply.headers["retry-after"] }, body: Readable.from([]) };
    }
    const found = parseJson(`${await readUpTo(reply.body, MAX_SEARCH_REPLY_MB * 2 ** 20)}`);
    if (!found)
      throw new WebFailure("unreadable", `The search engine sent no JSON of up to ${MAX_SEARCH_REPLY_MB} MB.`);
    return { status, headers: {}, body: Readable.from([Buffer.from(JSON.stringify(resultsIn(found)))]) };
  } finally {
    await dispatcher.destroy();
  }
}

export function searchRequest(engine: string, q: string): { url: URL; headers: Record<string, string> } {
  const accept = "application/json";
  if (engine === "brave") {
    const url = new URL(`https://api.search.brave.com/res/v1/web/search?${new URLSearchParams({ q })}`);
    return { url, headers: { accept, "x-subscription-token": process.env[BRAVE_KEY_VARIABLE]?.trim() ?? "" } };
  }
  const root = engine.replace(/(\/search)?\/*$/, "");
  return { url: new URL(`${root}/search?${new URLSearchParams({ q, format: "json" })}`), headers: { accept } };
}

/** SearXNG has `results` with `content`, and Brave has `web.results` with `description`. */
export function resultsIn(reply: unknown) {
  const { results, web } = objectOf(reply);
  return objectsOf(results ?? objectOf(web).results)
    .slice(0, MAX_RESULTS)
    .map(({ title, url, content, description }) => ({
      title: stringOf(title),
      url: stringOf(url),
      excerpt: stringOf(content ?? description),
    }));
}
