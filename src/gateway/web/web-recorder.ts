import { createHash } from "node:crypto";
import { rm, writeFile } from "node:fs/promises";
import { PassThrough } from "node:stream";
import { buffer } from "node:stream/consumers";
import { finished } from "node:stream/promises";
import { isDeepStrictEqual } from "node:util";
import { digestOfBytes, finishDigest } from "../../support/digest.ts";
import type { Redactor } from "../record/redactor.ts";
import { type WebReply, without } from "./exchange.ts";
import type { Asked, RecordedExchange } from "./web-record.ts";

const MAX_RECORDED_REPLY_MB = 16;
const MAX_RECORDED_MB = 64;
const MAX_RECORDED_EXCHANGES = 20_000;
const MAX_TIMELESS_BODY_MB = 1;

/** Writes down one attempt's exchanges with the web. It keeps no header or body of a request, and no granted value. */
export class WebRecorder {
  readonly #path: string | undefined;
  readonly #redactor: Redactor;
  #count = 0;
  #bytes = 0;
  #isFull = false;
  #written: Promise<void> | undefined;

  /** With no path, nothing is kept. */
  constructor(path: string | undefined, redactor: Redactor) {
    this.#path = path;
    this.#redactor = redactor;
  }

  /** A line to fill in and `save`. */
  begin(asked: Asked): RecordedExchange {
    const line = { index: this.#count++, ...this.#redactor.data(asked) };
    const timelessUrl = timeless(line.url);
    return timelessUrl === line.url ? line : { ...line, timelessUrl };
  }

  /** The same body, whose digest is noted once it has passed. */
  async *sending(body: AsyncIterable<Buffer>, line: RecordedExchange): AsyncIterable<Buffer> {
    const hash = createHash("sha256");
    let text: string | undefined = "";
    const mask = this.#mask().on("data", (chunk: Buffer) => {
      hash.update(chunk);
      const fits = text !== undefined && text.length + chunk.length <= MAX_TIMELESS_BODY_MB * 2 ** 20;
      text = fits ? text + chunk.toString("latin1") : undefined;
    });
    for await (const chunk of body) {
      mask.write(chunk);
      yield chunk;
    }
    await finished(mask.end());
    line.sent = finishDigest(hash);
    if (text) line.timelessSent = digestOfBytes(timeless(text));
  }

  /** The same body, which is noted as it passes. Call `finish` when no more of it will be read. */
  receiving(
    reply: WebReply,
    line: RecordedExchange,
    stop: AbortSignal,
  ): { body: AsyncIterable<Buffer>; finish(): Promise<void> } {
    const chunks: Buffer[] = [];
    let held = 0;
    let seen = 0;
    const { isIdle } = this.#redactor;
    const giveUp = (why: string) => {
      line.gap = why;
      this.#bytes -= held;
      held = chunks.length = 0;
    };
    const keep = (chunk: Buffer) => {
      chunks.push(chunk);
      held += chunk.length;
      this.#bytes += chunk.length;
      if (held > MAX_RECORDED_REPLY_MB * 2 ** 20) giveUp(`its reply is over ${MAX_RECORDED_REPLY_MB} MB`);
      else if (this.#bytes > MAX_RECORDED_MB * 2 ** 20) giveUp(`the attempt's replies are over ${MAX_RECORDED_MB} MB`);
    };
    // A cookie that was got with a secret is as good as the secret.
    const headers = isIdle ? reply.headers : without(reply.headers, /^set-cookie$/);
    Object.assign(line, { status: reply.status, headers: this.#redactor.data(headers), cut: true });
    if (!isDeepStrictEqual(line.headers, { ...reply.headers })) line.redacted = true;
    if (reply.stored) line.cached = true;
    if (!isIdle && headers["content-encoding"]) giveUp("its reply is compressed, and may hide a granted value");

    const isKept = this.#path !== undefined;
    let serverFailed = false;
    async function* watched() {
      try {
        yield* reply.body;
      } catch (error) {
        // Passing the fault on closes the client's connection too.
        serverFailed = !stop.aborted;
        throw error;
      }
    }
    async function* body() {
      for await (const chunk of watched()) {
        if (isKept && !line.gap) keep(chunk);
        seen += chunk.length;
        // A client that has all it was promised may hang up before the end is seen here.
        if (seen === Number(headers["content-length"])) line.cut = undefined;
        yield chunk;
      }
      line.cut = undefined;
    }
    const finish = async () => {
      if (line.cut && stop.aborted && !serverFailed) line.abandoned = true;
      line.stored = line.cut ? undefined : await reply.stored;
      if (line.stored) {
        this.#bytes -= held;
        line.gap = undefined;
      } else if (!line.gap) {
        const received = Buffer.concat(chunks);
        const masked = await buffer(this.#mask().end(received));
        if (!masked.equals(received)) line.redacted = true;
        line.body = masked.toString("base64");
      }
    };
    return { body: body(), finish };
  }

  save(line: RecordedExchange): void {
    if (this.#isFull) return;
    const head = { ...line, body: undefined, failure: this.#redactor.data(line.failure) };
    this.#bytes += JSON.stringify(head).length;
    // Bodies stop at the limit. The lines without them get as much again.
    this.#isFull = line.index >= MAX_RECORDED_EXCHANGES || this.#bytes > 2 * MAX_RECORDED_MB * 2 ** 20;
    const gap = "the record was full, so it and all later exchanges were left out";
    this.#append(JSON.stringify(this.#isFull ? { ...head, gap } : { ...head, body: line.body }));
  }

  async close(): Promise<void> {
    // An attempt that was killed may have left a file under the same number.
    await (this.#written ?? (this.#path && rm(this.#path, { force: true })));
  }

  #append(text: string): void {
    const path = this.#path;
    if (!path) return;
    const flag = this.#written ? "a" : "w";
    this.#written = Promise.resolve(this.#written).then(() => writeFile(path, `${text}\n`, { flag }));
    // `close` reports it.
    this.#written.catch(() => {});
  }

  #mask() {
    return this.#redactor.isIdle ? new PassThrough() : this.#redactor.bytes();
  }
}

const MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)";
const COLON = "(?::|%3A)";
const EPOCH = /(?<![\d.])(\d{10})(?:\d{3}){0,3}(?:\.\d{1,9})?(?!\d)/g;
const ISO = new RegExp(
  String.raw`(\d{4}-\d\d-\d\d)(?:[T +]|%20)(\d\d)${COLON}(\d\d)(?:${COLON}\d\d(?:[.,]\d{1,9})?)?`,
  "g",
);
/** As in HTTP, and as `date` prints it. */
const WRITTEN = new RegExp(
  String.raw`\w{3}, \d\d ${MONTH} \d{4} [\d:]{8} GMT|\w{3} ${MONTH} [ \d]\d [\d:]{8} UTC \d{4}`,
  "g",
);
const BOUNDARY = /^--([^\r\n]{8,70})\r\n/;
/** Room for a slow command, and for a remote engine's clock. */
const LEEWAY_MS = 10 * 60_000;

/**
 * A request's address or body without what differs each time it is sent: the time of sending, and a form's boundary.
 * Other dates and ids stay, since a server that acted on one request has not acted on another.
 */
function timeless(text: string): string {
  const unlessNow = (found: string, ms: number) => (Math.abs(ms - Date.now()) < LEEWAY_MS ? "[now]" : found);
  const boundary = BOUNDARY.exec(text)?.[1];
  return (boundary ? text.replaceAll(boundary, "[boundary]") : text)
    .replace(ISO, (found, day, hour, minute) => unlessNow(found, Date.parse(`${day}T${hour}:${minute}Z`)))
    .replace(WRITTEN, (found) => unlessNow(found, Date.parse(found)))
    .replace(EPOCH, (found, seconds) => unlessNow(found, seconds * 1000));
}
