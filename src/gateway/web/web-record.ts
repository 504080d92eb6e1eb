import { once } from "node:events";
import { existsSync } from "node:fs";
import { open } from "node:fs/promises";
import * as z from "zod";
import type { ContentStore } from "../../support/content-store.ts";
import { InputError } from "../../support/errors.ts";
import { destinationOf } from "../network/egress.ts";
import type { Destination } from "../network/firewall.ts";
import { entryPath, readEntry } from "./cache-entry.ts";
import type { WebReply } from "./exchange.ts";
import { FAILURE_TYPES, WebFailure } from "./web-failure.ts";

const exchangeSchema = z.object({
  /** The order in which the requests began. A line is written when its exchange ends. */
  index: z.number(),
  method: z.string(),
  /** For a tunnel, its host and port. */
  url: z.string(),
  /** Without the time of sending, if it holds that. */
  timelessUrl: z.string().optional(),
  range: z.string().optional(),
  /** Whether it may have changed its server. */
  writes: z.boolean().optional(),
  /** Of the request's body, if it had one and all of it was read. */
  sent: z.string().optional(),
  /** The same without the time of sending. */
  timelessSent: z.string().optional(),
  status: z.number().optional(),
  headers: z.record(z.string(), z.union([z.string(), z.array(z.string())]).optional()).optional(),
  /** Whether the reply came through the run's cache. */
  cached: z.boolean().optional(),
  /** In base 64. */
  body: z.string().optional(),
  /** Instead of the body, its digest in the run's content store. */
  content: z.hash("sha256").optional(),
  /** Instead of the body, its key in the run's cache. */
  stored: z.hex().optional(),
  /** The reply ended early, on either side. */
  cut: z.boolean().optional(),
  /** The client left, or was stopped, before the reply's end. */
  abandoned: z.boolean().optional(),
  /** A granted value or a cookie was taken out of the reply. */
  redacted: z.boolean().optional(),
  failure: z.object({ type: z.enum(FAILURE_TYPES), message: z.string() }).optional(),
  /** Why it cannot be served again. */
  gap: z.string().optional(),
});

export type RecordedExchange = z.output<typeof exchangeSchema>;
export type Asked = Pick<
  RecordedExchange,
  "method" | "url" | "timelessUrl" | "range" | "writes" | "sent" | "timelessSent"
>;

/** What one attempt asked of the web and got, to be served again. Each exchange is given once. */
export class WebRecord {
  readonly isEmpty: boolean;
  /** What cannot be served again, and why. */
  readonly gaps: string[];
  /** Whether it would give an agent less than the agent got the first time. */
  readonly isRedacted: boolean;
  readonly #unused: Set<RecordedExchange>;
  readonly #cacheFolder: string;
  readonly #content: ContentStore;

  /** An attempt that asked for nothing has no file. */
  static async read(path: string, cacheFolder: string, content: ContentStore): Promise<WebRecord> {
    const exchanges: RecordedExchange[] = [];
    await using file = existsSync(path) ? await open(path) : undefined;
    let isTorn = false;
    for await (const line of file?.readLines() ?? []) {
      // A runner that was killed may have left half of its last line.
      if (isTorn) throw new InputError(`${path}:${exchanges.length + 1}: is damaged. Restore it.`);
      try {
        exchanges.push(exchangeSchema.parse(JSON.parse(line)));
      } catch {
        isTorn = true;
      }
    }
    return new WebRecord(exchanges, cacheFolder, content);
  }

  private constructor(exchanges: RecordedExchange[], cacheFolder: string, content: ContentStore) {
    for (const exchange of exchanges) {
      // Damage that showed only during the replay would pass for a fault of the server.
      if (exchange.content) content.read(exchange.content);
      if (exchange.stored && !existsSync(entryPath(cacheFolder, exchange.stored))) {
        exchange.gap = "its reply is no longer in the run's web cache";
      }
    }
    exchanges.sort((a, b) => a.index - b.index);
    this.isEmpty = exchanges.length === 0;
    this.gaps = [...new Set(exchanges.flatMap(({ method, url, gap }) => (gap ? `${method} ${url}: ${gap}` : [])))];
    this.isRedacted = exchanges.some(({ redacted }) => redacted);
    this.#unused = new Set(exchanges);
    this.#cacheFolder = cacheFolder;
    this.#content = content;
  }

  /** Whether a request that is yet to be replayed may have changed this server. */
  writesTo({ host, port }: Destination): boolean {
    return this.#unused.values().some(({ url, writes }) => {
      const server = writes ? destinationOf(URL.parse(url)) : undefined;
      return server?.host === host && server.port === port;
    });
  }

  /** The next exchange for this request. The very same request comes before one that was only sent at another time. */
  take(asked: Asked): RecordedExchange | undefined {
    const found =
      this.#unused.values().find((line) => repeats(asked, line, false)) ??
      this.#unused.values().find((line) => repeats(asked, line, true));
    if (found) this.#unused.delete(found);
    return found;
  }

  /**
   * Nothing if its reply was not kept. Throws a failure that was recorded. With `waits`, an abandoned exchange stays
   * open where it was left, until `signal` fires.
   */
  async replyOf(line: RecordedExchange, waits: boolean, signal: AbortSignal): Promise<WebReply | undefined> {
    const { status = 502, headers = {}, stored, gap, failure, abandoned } = line;
    const untilLeft = async () => abandoned && waits && !signal.aborted && once(signal, "abort");
    if (gap) return undefined;
    if (failure) {
      await untilLeft();
      throw new WebFailure(failure.type, failure.message);
    }
    if (!stored) return { status, headers, body: bodyOf(line, this.#content, untilLeft) };
    const entry = await readEntry(entryPath(this.#cacheFolder, stored), signal);
    return entry && { status, headers, body: entry.body, stored: Promise.resolve(stored) };
  }
}

function repeats(asked: Asked, line: Asked, atAnyTime: boolean): boolean {
  const agreeIn = (key: "timelessUrl" | "timelessSent") => atAnyTime && key in line && line[key] === asked[key];
  return (
    line.method === asked.method &&
    line.range === asked.range &&
    (line.url === asked.url || agreeIn("timelessUrl")) &&
    (line.sent === undefined || line.sent === asked.sent || agreeIn("timelessSent"))
  );
}

async function* bodyOf(
  { body = "", content, cut }: RecordedExchange,
  store: ContentStore,
  untilLeft: () => Promise<unknown>,
): AsyncIterable<Buffer> {
  yield content ? store.read(content) : Buffer.from(body, "base64");
  await untilLeft();
  if (cut) throw new Error("the reply was cut off");
}
