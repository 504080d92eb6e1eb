import type { Duplex } from "node:stream";
import { Multiplexer, ReportedFailure, type Stream } from "../guest/multiplexer.ts";
import type { Operations, Request } from "../guest/protocol.ts";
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
  readonly #multiplexer: Multiplexer;
  #nextPing: NodeJS.Timeout | undefined;

  constructor(connection: GuestConnection) {
    this.#connection = connection;
    this.#multiplexer = new Multiplexer(connection.stream);
    this.#keepAlive();
  }

  get isOpen(): boolean {
    return this.#multiplexer.isOpen;
  }

  open<Name extends keyof Operations>(operation: Name, args: Operations[Name]): Stream {
    try {
      return this.#multiplexer.open(JSON.stringify({ operation, args } satisfies Request<Name>));
    } catch (error) {
      throw this.#failure(error);
    }
  }

  /** The chunks of a reply. It fails unless the reply is whole. */
  async *chunks(stream: Stream): AsyncGenerator<Buffer> {
    try {
      yield* stream;
      if (!stream.isWhole) throw new Error("it ended before its reply did");
    } catch (error) {
      throw this.#failure(error);
    }
  }

  async reply(stream: Stream, maxBytes: number): Promise<Buffer> {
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
    this.#connection.stream.destroy();
    return this.#connection.close();
  }

  /** One at a time, so that they do not pile up before a guest that is stuck. */
  #keepAlive(): void {
    const ping = async () => {
      await this.reply(this.open("ping", {}).end(), 0);
      this.#keepAlive();
    };
    this.#nextPing = setTimeout(() => ping().catch(() => {}), PING_MS).unref();
  }

  #failure(error: unknown): UnitError {
    if (error instanceof UnitError) return error;
    if (error instanceof ReportedFailure) return new UnitError("sandbox", error.message);
    return new UnitError("sandbox", `lost the sandbox: ${messageOf(error)}\n${this.#connection.diagnostics()}`.trim());
  }
}
