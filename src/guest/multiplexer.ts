/**
 * Many two-way streams over one, each with its own back-pressure. Both ends of a sandbox's channel use it. HTTP/2 would
 * do the same, but loading it takes Node.js half as long again as starting does, and every unit starts a guest.
 */
import { Duplex } from "node:stream";

/** A frame is its kind in a byte, its stream's number and its payload's length in four each, and the payload. */
export const FRAME = { open: 0, begin: 1, data: 2, room: 3, end: 4, close: 5, fail: 6 } as const;
export const HEADER_BYTES = 9;
export const MAX_PAYLOAD_BYTES = 2 ** 18;
/** How much of a stream may be on its way or unread. Less would cost more round trips through the engine. */
export const WINDOW_BYTES = 2 ** 20;
/** Each frame of data counts as this much more, because keeping one takes memory however short it is. */
const FRAME_COST = 256;
/** Data waits its turn, so only the answers to an end that keeps asking and never reads can come to this much. */
const MAX_UNSENT_BYTES = 2 ** 21;
const MAX_FAILURE_CHARACTERS = 2 ** 14;
/** Room is given back only while less than this is unread, since each of these bytes could be a frame. */
const UNREAD_BYTES = 256;
const NOTHING = Buffer.alloc(0);

/** What the other end gave to `fail`. */
export class ReportedFailure extends Error {}

export class Multiplexer {
  readonly #line: Duplex;
  readonly #onOpen: ((stream: Stream, request: string) => void) | undefined;
  readonly #streams = new Map<number, Stream>();
  /** For the line to drain, in turn, so that a large transfer holds up no other. */
  readonly #waiting = new Set<Stream>();
  readonly #header = Buffer.alloc(HEADER_BYTES);
  #payload: Buffer | undefined;
  #filled = 0;
  #lastId = 0;

  /** Only an end with `onOpen` lets the other open streams. It speaks first, to show that it has started. */
  constructor(line: Duplex, onOpen?: (stream: Stream, request: string) => void) {
    this.#line = line;
    this.#onOpen = onOpen;
    let failure = new Error("the channel closed");
    line.on("data", (chunk) => this.#read(chunk));
    line.on("drain", () => {
      for (const stream of this.#waiting) {
        if (line.writableNeedDrain) return;
        this.#waiting.delete(stream);
        stream.sendPending();
      }
    });
    line.on("end", () => line.destroy());
    line.on("error", (error) => (failure = error));
    line.on("close", () => {
      for (const stream of this.#streams.values()) stream.destroy(failure);
    });
    if (onOpen) this.send(FRAME.begin, 0);
  }

  get isOpen(): boolean {
    return !this.#line.destroyed;
  }

  open(request: string): Stream {
    if (!this.isOpen) throw new Error("the channel is closed");
    this.send(FRAME.open, ++this.#lastId, Buffer.from(request));
    return this.#add(this.#lastId);
  }

  /** The frames of one turn of the event loop go in one write, since each write wakes every process on its way. */
  send(kind: number, id: number, payload: Buffer = NOTHING): void {
    const line = this.#line;
    if (line.destroyed) return;
    if (!line.writableCorked) {
      line.cork();
      setImmediate(() => line.uncork());
    }
    const header = Buffer.allocUnsafe(HEADER_BYTES);
    header.writeUInt32BE(payload.length, header.writeUInt32BE(id, header.writeUInt8(kind)));
    line.write(Buffer.concat([header, payload]));
    if (line.writableLength > MAX_UNSENT_BYTES)
      line.destroy(new Error("the other end has stopped reading the channel"));
  }

  /** If not, the stream is asked to send when its turn comes. */
  maySend(stream: Stream): boolean {
    if (this.#line.writableNeedDrain) this.#waiting.add(stream);
    return !this.#line.writableNeedDrain;
  }

  forget(id: number, stream: Stream): void {
    this.#streams.delete(id);
    this.#waiting.delete(stream);
  }

  #add(id: number): Stream {
    const stream = new Stream(this, id);
    this.#streams.set(id, stream);
    // A stream can fail before anything reads it. Its reader still sees the failure.
    return stream.on("error", () => {});
  }

  /** A payload gets memory of its own, or a byte that waits to be read could keep a whole chunk alive. */
  #read(chunk: Buffer): void {
    for (let offset = 0; offset < chunk.length && this.isOpen; ) {
      const part = this.#payload ?? this.#header;
      const copied = chunk.copy(part, this.#filled, offset);
      offset += copied;
      this.#filled += copied;
      if (this.#filled < part.length) return;
      this.#filled = 0;
      const length = this.#header.readUInt32BE(5);
      if (length > MAX_PAYLOAD_BYTES) this.#refuse();
      else if (length > 0 && !this.#payload) this.#payload = Buffer.allocUnsafeSlow(length);
      else {
        const payload = this.#payload ?? NOTHING;
        this.#payload = undefined;
        this.#receive(this.#header.readUInt8(0), this.#header.readUInt32BE(1), payload);
      }
    }
  }

  /** A frame for a stream that is gone crossed the news of that on its way. */
  #receive(kind: number, id: number, payload: Buffer): void {
    if (kind === FRAME.open && this.#onOpen) this.#onOpen(this.#add(id), payload.toString());
    else if (kind === FRAME.open || kind > FRAME.fail) this.#refuse();
    else if (this.#streams.get(id)?.receive(kind, payload) === false) this.#refuse();
  }

  #refuse(): void {
    this.#line.destroy(new Error("what came over the channel is malformed"));
  }
}

/** Each direction ends by itself. Destroying it closes both, and the other end still gets what was sent. */
export class Stream extends Duplex {
  readonly #multiplexer: Multiplexer;
  readonly #id: number;
  #room = WINDOW_BYTES;
  /** Received, and not yet given back to the other end as room. */
  #taken = 0;
  #pending: { bytes: Buffer; done: (error?: Error) => void } | undefined;
  #silence: NodeJS.Timeout | undefined;
  #hasSentEnd = false;
  /** By either end, after which nothing is sent or received. */
  #isClosed = false;
  /** Whether the other end finished what it had to say, rather than broke off. */
  isWhole = false;

  constructor(multiplexer: Multiplexer, id: number) {
    super({ readableHighWaterMark: UNREAD_BYTES });
    this.#multiplexer = multiplexer;
    this.#id = id;
  }

  /** The other end gets a `begin` event. */
  begin(): void {
    this.#send(FRAME.begin);
  }

  /** The other end gets a `ReportedFailure`. */
  fail(message: string): void {
    this.#send(FRAME.fail, Buffer.from(message.slice(0, MAX_FAILURE_CHARACTERS)));
    this.#close();
    this.destroy();
  }

  /** From now on it fails if nothing crosses it for this long. */
  limitSilence(ms: number): this {
    if (!this.#isClosed)
      this.#silence ??= setTimeout(() => this.destroy(new Error(`no answer for ${ms / 1000} s`)), ms);
    return this;
  }

  /** For the multiplexer. False if the frame breaks the rules. */
  receive(kind: number, payload: Buffer): boolean {
    this.#silence?.refresh();
    if (kind === FRAME.data) {
      this.#taken += payload.length + FRAME_COST;
      if (this.isWhole || this.#taken > WINDOW_BYTES) return false;
      if (this.push(payload)) this._read();
    } else if (kind === FRAME.room) {
      this.#room += WINDOW_BYTES / 2;
      this.sendPending();
    } else if (kind === FRAME.end) {
      this.isWhole = true;
      this.push(null);
      if (this.#hasSentEnd) this.#close();
    } else if (kind === FRAME.close) {
      this.#close();
      if (this.readableEnded) this.destroy();
      this.once("end", () => this.destroy()).push(null);
      // With nothing left in it, it ends even if it has no reader.
      this.read(0);
    } else if (kind === FRAME.fail) {
      this.#close();
      this.destroy(new ReportedFailure(payload.toString()));
    } else this.emit("begin");
    return true;
  }

  /** For the multiplexer too. Sends as much of the current write as there is room for. */
  sendPending(): void {
    while (this.#pending && this.#room > FRAME_COST && !this.#isClosed && this.#multiplexer.maySend(this)) {
      const { bytes, done } = this.#pending;
      const piece = bytes.subarray(0, Math.min(MAX_PAYLOAD_BYTES, this.#room - FRAME_COST));
      this.#room -= piece.length + FRAME_COST;
      this.#send(FRAME.data, piece);
      this.#pending = piece.length < bytes.length ? { bytes: bytes.subarray(piece.length), done } : undefined;
      if (!this.#pending) done();
    }
  }

  override _read(): void {
    for (; this.#taken >= WINDOW_BYTES / 2; this.#taken -= WINDOW_BYTES / 2) this.#send(FRAME.room);
  }

  override _write(bytes: Buffer, _encoding: string, done: () => void): void {
    this.#pending = { bytes, done };
    this.sendPending();
  }

  override _final(done: () => void): void {
    this.#send(FRAME.end);
    this.#hasSentEnd = true;
    if (this.isWhole) this.#close();
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.#send(FRAME.close);
    this.#close();
    this.#pending?.done(error ?? new Error("the stream closed"));
    done(error);
  }

  #send(kind: number, payload?: Buffer): void {
    if (this.#isClosed) return;
    this.#silence?.refresh();
    this.#multiplexer.send(kind, this.#id, payload);
  }

  #close(): void {
    this.#isClosed = true;
    clearTimeout(this.#silence);
    this.#multiplexer.forget(this.#id, this);
  }
}
