/** Reads lines and counted bytes from one stream, as a header and then what it announces. */
export class ByteReader {
  readonly #chunks: AsyncIterator<Buffer>;
  #unread: Buffer = Buffer.alloc(0);

  constructor(chunks: AsyncIterable<Buffer>) {
    this.#chunks = chunks[Symbol.asyncIterator]();
  }

  /** Nothing at the end of the stream. */
  async line(maxBytes: number): Promise<string | undefined> {
    for (;;) {
      const end = this.#unread.indexOf(0x0a);
      if ((end < 0 ? this.#unread.length : end) > maxBytes) throw new SyntaxError("a line is too long");
      if (end >= 0) return this.#cut(end + 1).toString("utf8", 0, end);
      const { done, value } = await this.#chunks.next();
      if (done && this.#unread.length === 0) return undefined;
      if (done) throw new SyntaxError("it ends within a line");
      this.#unread = this.#unread.length === 0 ? value : Buffer.concat([this.#unread, value]);
    }
  }

  async take(length: number): Promise<Buffer> {
    if (length <= this.#unread.length) return this.#cut(length);
    const bytes = Buffer.allocUnsafe(length);
    for (let filled = 0; ; ) {
      filled += this.#cut(length - filled).copy(bytes, filled);
      if (filled === length) return bytes;
      const { done, value } = await this.#chunks.next();
      if (done) throw new SyntaxError("it ends within a file");
      this.#unread = value;
    }
  }

  /** Ends the stream, if it has not ended. */
  async close(): Promise<void> {
    await this.#chunks.return?.();
  }

  #cut(length: number): Buffer {
    const start = this.#unread.subarray(0, length);
    this.#unread = this.#unread.subarray(length);
    return start;
  }
}
