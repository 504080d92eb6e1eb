import { BRAVE_KEY_VARIABLE } from "../../catalog/web-tools.ts";
import { objectOf, objectsOf, stringOf } from "../json.ts";
import { isLoopback } from "../network/egress.ts";

const TIMEOUT_MS = 30_000;
const MAX_RESULTS = 10;

/** Asks from the host, at the address that the user gave: the agent chooses only the query. */
export async function searchWeb(engine: string, query: string, stop: AbortSignal): Promise<string> {
  const { url, headers } = searchRequest(engine, query);
  const { Agent, EnvHttpProxyAgent, request } = await import("undici");
  const dispatcher = isLoopback(url.hostname) ? new Agent() : new EnvHttpProxyAgent();
  try {
    const signal = AbortSignal.any([stop, AbortSignal.timeout(TIMEOUT_MS)]);
    const { statusCode, body } = await request(url, { dispatcher, headers, signal });
    // Its body is left out, since it may repeat the key.
    if (statusCode !== 200) throw new Error(`The search engine answered ${statusCode}.`);
    return JSON.stringify(resultsIn(await body.json()));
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
