import { setMaxListeners } from "node:events";
import type { Socket } from "node:net";
import { Readable } from "node:stream";
import { dialWeb } from "../network/dial.ts";
import { authorityOf, destinationOf, type Egress } from "../network/egress.ts";
import type { Destination } from "../network/firewall.ts";
import type { Redactor } from "../record/redactor.ts";
import type { WebCache } from "./cache.ts";
import { changesServer } from "./cache-rules.ts";
import { readUpTo, type Source, UNCOMPRESSED, type WebReply, type WebRequest } from "./exchange.ts";
import { Servers } from "./servers.ts";
import { WebFailure } from "./web-failure.ts";
import type { RecordedExchange, WebRecord } from "./web-record.ts";
import { WebRecorder } from "./web-recorder.ts";

const MAX_REPLAYED_REQUEST_MB = 64;

/** An earlier attempt's replies, to be served in place of the web's. */
export interface WebReplay {
  /** Nothing once the replay is over. */
  readonly webRecord: WebRecord | undefined;
  /** Whether the agent has got as far as it had when its attempt was cut off. */
  readonly isAtTheCut: boolean;
  /** Whether an exchange whose client left before its end is to be made again. */
  resends(abandoned: RecordedExchange): boolean;
  /** Whether a request or tunnel that the record has no reply for may be sent. */
  allowsUnrecorded(what: string): boolean;
}

export interface Footprint {
  /** Origins that the unit may have changed. It must see its own changes, and no one else must get them as the original. */
  changedOrigins?: Set<string>;
}

interface Options extends Footprint {
  cache?: WebCache;
  recordPath?: string;
  replay?: WebReplay;
}

/** Every exchange of a unit with the web passes here, to be recorded, and answered by a replay, the cache or a server. */
export class UnitWeb {
  readonly egress: Egress;
  readonly #servers: Servers;
  readonly #redactor: Redactor;
  readonly #recorder: WebRecorder;
  readonly #cache: WebCache | undefined;
  readonly #changed: Set<string>;
  readonly #replay: WebReplay | undefined;

  constructor(egress: Egress, redactor: Redactor, { cache, recordPath, replay, changedOrigins = new Set() }: Options) {
    this.egress = egress;
    this.#servers = new Servers(egress);
    this.#redactor = redactor;
    this.#recorder = new WebRecorder(recordPath, redactor);
    this.#cache = cache;
    this.#replay = replay;
    this.#changed = changedOrigins;
  }

  /** Gives the reply to `read`, and ends the exchange when that does. A redirect is not followed. */
  async exchange<Result>(
    request: WebRequest,
    stop: AbortSignal,
    read: (reply: WebReply) => Promise<Result>,
    source: Source = this.#servers,
  ): Promise<Result> {
    const { method, url, headers, body } = request;
    const writes = changesServer(request) || undefined;
    const line = this.#recorder.begin({ method, url: url.href, range: headers.range?.toString(), writes });
    const sent = {
      ...request,
      headers: this.#redactor.isIdle ? headers : { ...headers, ...UNCOMPRESSED },
      body: body && this.#recorder.sending(body, line),
    };
    await using cleanup = new AsyncDisposableStack();
    cleanup.defer(() => this.#recorder.save(line));
    const over = cleanup.adopt(new AbortController(), (controller) => controller.abort());
    const signal = AbortSignal.any([stop, over.signal]);
    setMaxListeners(0, signal);

    const reply = await noting(line, this.#answer(sent, line, source, signal), stop);
    const received = this.#recorder.receiving(reply, line, stop);
    cleanup.defer(received.finish);
    return await read({ ...reply, body: received.body });
  }

  /** A connection whose bytes the gateway does not read, with TLS to the server if `isSecure`. */
  async tunnel(target: Destination, isSecure: boolean, signal: AbortSignal): Promise<Socket> {
    const line = this.#recorder.begin({ method: "CONNECT", url: authorityOf(target) });
    const open = async () => {
      if (await this.#replayed(line, target, signal)) throw unrecorded(line);
      const route = await this.egress.admit(target, isSecure || target.port !== 80);
      const socket = await dialWeb(route, isSecure, signal);
      line.gap = "it is a tunnel, which the gateway does not read";
      return socket;
    };
    return noting(line, open(), signal).finally(() => this.#recorder.save(line));
  }

  /** Once every exchange has ended. */
  close(): Promise<void> {
    return this.#recorder.close();
  }

  async #answer(asked: WebRequest, line: RecordedExchange, source: Source, signal: AbortSignal): Promise<WebReply> {
    const { url } = asked;
    let request = asked;
    if (line.writes && this.#cache) this.#changed.add(url.origin);
    if (this.#replay?.webRecord) {
      // It is matched by its body, which must still be there if the replay ends at this request.
      const body = asked.body && (await readUpTo(asked.body, MAX_REPLAYED_REQUEST_MB * 2 ** 20));
      request = { ...asked, body: body && Readable.from([body]) };
      const reply = await this.#replayed(line, destinationOf(url), signal);
      // A replay that is kept apart from its run has no cache to point to.
      if (reply) return this.#cache ? reply : { ...reply, stored: undefined };
      if (asked.body && !body) throw unrecorded(line);
    }
    const cache = this.#changed.has(url.origin) ? undefined : this.#cache;
    return cache ? cache.ask(request, source, signal) : source.ask(request, signal);
  }

  /** Nothing if the request is to take the usual way: the replay is over, or the rules refuse it without a look-up. */
  async #replayed(line: RecordedExchange, target: Destination | undefined, signal: AbortSignal) {
    if (target && !this.egress.considers(target)) return undefined;
    const note = (allowed: boolean) => target && this.egress.note(target, allowed);
    const replay = this.#replay;
    const record = replay?.webRecord;
    if (!record) return undefined;
    const recorded = record.take(line);
    if (recorded?.abandoned && replay.resends(recorded)) return undefined;
    const reply =
      recorded &&
      (await record.replyOf(recorded, !replay.isAtTheCut, signal).catch((error) => {
        note(WebFailure.from(error).type !== "refused");
        throw error;
      }));
    if (reply) {
      note(true);
      return reply;
    }
    if (!replay.allowsUnrecorded(`${line.method} ${line.url}`)) throw unrecorded(line);
  }
}

function unrecorded({ method, url }: RecordedExchange): WebFailure {
  return new WebFailure("not_recorded", `${method} ${url} is not in the record that is being replayed.`);
}

function noting<Result>(line: RecordedExchange, work: Promise<Result>, stop: AbortSignal): Promise<Result> {
  return work.catch((error) => {
    const failure = WebFailure.from(error);
    line.failure = { type: failure.type, message: failure.message };
    if (stop.aborted) line.abandoned = true;
    throw failure;
  });
}
