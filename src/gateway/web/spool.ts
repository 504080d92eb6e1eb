import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { type FileHandle, open, rm } from "node:fs/promises";
import { join } from "node:path";

const CHUNK_BYTES = 2 ** 16;

/** A body on disk while it arrives. Any number of readers follow it, each at its own pace. */
export class Spool {
  size = 0;
  readonly #file: FileHandle;
  readonly #events = new EventEmitter().setMaxListeners(0);
  #end: { error?: unknown } | undefined;

  /** The file has no name, so that what was not yet searched for secrets never outlives the process. */
  static async open(folder: string): Promise<Spool> {
    const path = join(folder, `${randomUUID()}.tmp`);
    const file = await open(path, "w+");
    await rm(path);
    return new Spool(file);
  }

  private constructor(file: FileHandle) {
    this.#file = file;
  }

  async write(chunk: Buffer): Promise<void> {
    await this.#file.appendFile(chunk);
    this.size += chunk.length;
    this.#events.emit("change");
  }

  end(error?: unknown): void {
    this.#end = { error };
    this.#events.emit("change");
  }

  get hasEnded(): boolean {
    return this.#end !== undefined;
  }

  /** All of it, as it arrives. */
  async *read(signal: AbortSignal): AsyncIterable<Buffer> {
    let position = 0;
    while (position < this.size || !this.#end) {
      if (position === this.size) await once(this.#events, "change", { signal });
      for await (const chunk of this.written(position)) {
        position += chunk.length;
        yield chunk;
      }
    }
    if (this.#end.error) throw this.#end.error;
  }

  /** What has arrived so far. */
  async *written(start = 0): AsyncIterable<Buffer> {
    for (let position = start; position < this.size; ) {
      const chunk = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, this.size - position));
      const { bytesRead } = await this.#file.read(chunk, 0, chunk.length, position);
      position += bytesRead;
      yield chunk.subarray(0, bytesRead);
    }
  }

  close(): Promise<void> {
    return this.#file.close();
  }
}
