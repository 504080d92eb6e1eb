import { addAbortListener } from "node:events";
import { mkdir, readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { unlessAborted } from "../../support/abort.ts";
import { Redactor } from "../record/redactor.ts";
import { entryPath, type ReplyHead, readEntry, writeEntry } from "./cache-entry.ts";
import { forEveryone, isAnonymousRead, isShareable, keyOf, MAX_CACHED_REPLY_MB } from "./cache-rules.ts";
import { type Source, type WebReply, type WebRequest, without } from "./exchange.ts";
import { Spool } from "./spool.ts";

const MAX_CACHE_GB = 20;
/** Other units wait on the same download, so one that stalls must end. */
const MAX_SILENCE_SECONDS = 120;

export interface CacheSettings {
  folder: string;
  /** Every value that is granted in the run. */
  secrets: string[];
}

/** A reply on its way into the cache. It goes on while any unit still wants it. */
interface Download {
  head: ReplyHead;
  spool: Spool;
  stored: Promise<string | undefined>;
  readers: number;
  stop: AbortController;
}

/** A run's first reply to each request, which every later unit gets too. It never expires. */
export class WebCache {
  readonly #folder: string;
  readonly #redactor: Redactor;
  /** By key: who is asking the server. It gives nothing if the reply turns out not to be for everyone. */
  readonly #asking = new Map<string, Promise<Download | undefined>>();
  readonly #tooLarge = new Set<string>();
  #measured: Promise<void> | undefined;
  #bytes = 0;

  constructor({ folder, secrets }: CacheSettings) {
    this.#folder = folder;
    this.#redactor = new Redactor(secrets);
  }

  async ask(asked: WebRequest, source: Source, signal: AbortSignal): Promise<WebReply> {
    if (!isAnonymousRead(asked) || this.#tells([asked.url.href, asked.headers])) return source.ask(asked, signal);
    const query = asked.body && (await buffer(asked.body));
    const request = { ...forEveryone(asked), body: query && Readable.from([query]) };
    const key = keyOf(request, query);
    this.#measured ??= this.#measure();
    await this.#measured;

    while (!this.#tooLarge.has(key)) {
      signal.throwIfAborted();
      const asking = this.#asking.get(key);
      if (!asking) return this.#lead(key, request, source, signal);
      const download = await unlessAborted(asking, signal);
      if (!download || this.#asking.get(key) !== asking) continue;
      const reply = this.#follow(key, download, signal);
      await source.admit(request, reply.address);
      return reply;
    }
    return source.ask(request, signal);
  }

  async #lead(key: string, request: WebRequest, source: Source, signal: AbortSignal): Promise<WebReply> {
    const { promise, resolve } = Promise.withResolvers<Download | undefined>();
    this.#asking.set(key, promise);
    let download: Download | undefined;
    try {
      const entry = await readEntry(entryPath(this.#folder, key), signal);
      if (entry) {
        await source.admit(request, entry.address);
        return { ...entry, stored: Promise.resolve(key) };
      }
      const stop = new AbortController();
      const untilShared = addAbortListener(signal, () => stop.abort(signal.reason));
      using _silence = whenSilent(stop);
      const reply = await source.ask(request, stop.signal);
      if (!isShareable(reply) || this.#bytes > MAX_CACHE_GB * 2 ** 30 || this.#tells(reply.headers)) return reply;

      const head = { status: reply.status, headers: without(reply.headers, /^set-cookie$/), address: reply.address };
      const spool = await Spool.open(this.#folder);
      untilShared[Symbol.dispose]();
      const stored = this.#store(key, { url: request.url.href, ...head }, reply.body, spool, stop);
      download = { head, spool, stored, readers: 0, stop };
      return this.#follow(key, download, signal);
    } finally {
      if (!download) this.#asking.delete(key);
      resolve(download);
    }
  }

  #follow(key: string, download: Download, signal: AbortSignal): WebReply {
    const { head, spool, stored, stop } = download;
    download.readers++;
    addAbortListener(signal, async () => {
      if (--download.readers > 0) return;
      // Whoever asks meanwhile waits, and then finds the entry or starts afresh.
      const ended = stored.then(() => spool.close()).catch(() => {});
      if (!spool.hasEnded)
        this.#asking.set(
          key,
          stored.then(() => undefined),
        );
      stop.abort();
      await ended;
    });
    return { ...head, body: spool.read(signal), stored };
  }

  /** Never throws: a fault reaches the readers instead. */
  async #store(
    key: string,
    head: ReplyHead & { url: string },
    body: AsyncIterable<Buffer>,
    spool: Spool,
    stop: AbortController,
  ) {
    try {
      using silence = whenSilent(stop);
      for await (const chunk of body) {
        silence.refresh();
        await spool.write(chunk);
        if (spool.size <= MAX_CACHED_REPLY_MB * 2 ** 20) continue;
        this.#tooLarge.add(key);
        throw new Error(`the reply is over ${MAX_CACHED_REPLY_MB} MB, and will pass the cache by when asked for again`);
      }
      const isSafe = !(await this.#redactor.finds(spool.written()));
      if (isSafe) await writeEntry(entryPath(this.#folder, key), head, spool.written());
      this.#bytes += isSafe ? spool.size : 0;
      spool.end();
      return isSafe ? key : undefined;
    } catch (error) {
      spool.end(error);
      return undefined;
    } finally {
      this.#asking.delete(key);
    }
  }

  #tells(data: unknown): boolean {
    const text = JSON.stringify(data);
    return this.#redactor.text(text) !== text;
  }

  async #measure(): Promise<void> {
    await mkdir(this.#folder, { recursive: true });
    for (const name of await readdir(this.#folder)) this.#bytes += (await stat(join(this.#folder, name))).size;
  }
}

function whenSilent(stop: AbortController): NodeJS.Timeout {
  const giveUp = () => stop.abort(new DOMException("it did not answer in time", "TimeoutError"));
  return setTimeout(giveUp, MAX_SILENCE_SECONDS * 1000);
}
