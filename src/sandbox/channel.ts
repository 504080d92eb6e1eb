import { type ClientHttp2Session, type ClientHttp2Stream, connect } from "node:http2";
import type { Duplex } from "node:stream";
import { ARGUMENTS_HEADER, CHANNEL_SETTINGS, type Operations, SESSION_WINDOW_BYTES } from "../guest/protocol.ts";
import { messageOf, UnitError } from "../support/errors.ts";

/**
 * Load balancers and a cluster's tunnels drop a connection that is quiet, as one is while a model thinks. Only a ping
 * that the guest answers crosses them all.
 */
const PING_MS = 20_000;

/** A guest's stdio, as a back end provides it. */
export interface GuestConnection {
  stream: Duplex;
  /** The end of what the guest printed to stderr, which explains a start that failed. */
  diagnostics(): string;
  /** Resolves once the sandbox is gone. */
  close(): Promise<void>;
}

/** The host's end of the channel. Whatever comes back is untrusted, and so is read under a limit. */
export class Channel {
  readonly #connection: GuestConnection;
  readonly #session: ClientHttp2Session;
  #nextPing: NodeJS.Timeout | undefined;

  constructor(connection: GuestConnection) {
    this.#connection = connection;
    this.#session = connect("http://guest", {
      createConnection: () => connection.stream,
      settings: CHANNEL_SETTINGS,
      maxSessionMemory: 256,
    });
    // Each open stream fails with the session, and reports it.
    this.#session.on("error", () => {});
    this.#session.once("connect", () => {
      if (!this.#session.destroyed) this.#session.setLocalWindowSize(SESSION_WINDOW_BYTES);
    });
    this.#keepAlive();
  }

  get isOpen(): boolean {
    return !this.#session.closed && !this.#session.destroyed;
  }

  open<Name extends keyof Operations>(operation: Name, args: Operations[Name]): ClientHttp2Stream {
    try {
      const encoded = Buffer.from(JSON.stringify(args)).toString("base64");
      const stream = this.#session.request({
        ":method": "POST",
        ":path": `/${operation}`,
        [ARGUMENTS_HEADER]: encoded,
      });
      // A stream can fail before anything reads it. Its reader still sees the failure.
      return stream.on("error", () => {});
    } catch (error) {
      throw this.#failure(error);
    }
  }

  /** The chunks of a reply, to be asked for as soon as the stream is open. It fails unless the reply is whole. */
  async *chunks(stream: ClientHttp2Stream): AsyncGenerator<Buffer> {
    let status: number | undefined;
    stream.once("response", (headers) => {
      status = headers[":status"];
    });
    try {
      for await (const chunk of stream) {
        if (status !== 200) throw new UnitError("sandbox", chunk.toString());
        yield chunk;
      }
      if (status !== 200 || stream.rstCode || !this.isOpen) throw new Error("it ended before its reply did");
    } catch (error) {
      throw this.#failure(error);
    }
  }

  async reply(stream: ClientHttp2Stream, maxBytes: number): Promise<Buffer> {
    const chunks: Buffer[] = [];
    let bytes = 0;
    for await (const chunk of this.chunks(stream)) {
      bytes += chunk.length;
      if (bytes > maxBytes) throw new UnitError("sandbox", `the guest's reply is over ${maxBytes} bytes`);
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  }

  close(): Promise<void> {
    clearTimeout(this.#nextPing);
    this.#session.destroy();
    return this.#connection.close();
  }

  /** One at a time, because Node.js would take more for the progress of a stream that is stuck. */
  #keepAlive(): void {
    const ping = () => this.isOpen && this.#session.ping((error) => error || this.#keepAlive());
    this.#nextPing = setTimeout(ping, PING_MS).unref();
  }

  #failure(error: unknown): UnitError {
    if (error instanceof UnitError) return error;
    return new UnitError("sandbox", `lost the sandbox: ${messageOf(error)}\n${this.#connection.diagnostics()}`.trim());
  }
}
