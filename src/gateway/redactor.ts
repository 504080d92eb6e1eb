import { Transform } from "node:stream";
import { type Scrub, scrubberOf, spellingsOf } from "./providers/secrets.ts";

/** Keeps the values that were granted to a unit out of all that leaves its sandbox. */
export class Redactor {
  readonly isIdle: boolean;
  readonly text: Scrub;
  readonly #spellings: Buffer[];

  constructor(values: readonly string[]) {
    // A logged host name is in lower case.
    const secrets = values.flatMap((value) => [value.trim(), value.trim().toLowerCase()]);
    this.text = scrubberOf(secrets);
    this.#spellings = spellingsOf(secrets).map((spelling) => Buffer.from(spelling));
    this.isIdle = this.#spellings.length === 0;
  }

  /** For anything that JSON can hold. */
  data<Data>(data: Data): Data {
    return this.isIdle ? data : (this.#clean(data) as Data);
  }

  /** Overwrites with asterisks, so that a file keeps its size. */
  bytes(): Transform {
    const overlap = Math.max(...this.#spellings.map(({ length }) => length)) - 1;
    let held = Buffer.alloc(0);
    return new Transform({
      transform: (chunk: Buffer, _encoding, done) => {
        const bytes = Buffer.concat([held, chunk]);
        for (const secret of this.#spellings) {
          for (let at = bytes.indexOf(secret); at >= 0; at = bytes.indexOf(secret, at + 1)) {
            bytes.fill("*", at, at + secret.length);
          }
        }
        held = bytes.subarray(-overlap);
        done(null, bytes.subarray(0, -overlap));
      },
      flush: (done) => done(null, held),
    });
  }

  #clean(value: unknown): unknown {
    if (typeof value === "string") return this.text(value);
    if (typeof value !== "object" || value === null) return value;
    if (Array.isArray(value)) return value.map((item) => this.#clean(item));
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [this.text(key), this.#clean(item)]));
  }
}
