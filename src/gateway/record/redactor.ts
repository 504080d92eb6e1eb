import { Transform } from "node:stream";
import { REDACTED } from "../../catalog/models/key-shapes.ts";
import { overlapOf, type Scrub, scrubberOf, spellingsOf } from "../providers/secrets.ts";

/** Where the middle of a long output is missing. */
const CUT = /(\n\[\d+ bytes left out\]\n)/;
const MIN_FRAGMENT_LENGTH = 3;

/** Keeps the values that were granted to a unit out of all that leaves its sandbox. */
export class Redactor {
  readonly isIdle: boolean;
  readonly text: Scrub;
  readonly #spellings: Buffer[];

  constructor(values: readonly string[]) {
    // A logged host name is in lower case.
    const secrets = values.flatMap((value) => [value.trim(), value.trim().toLowerCase()]);
    const [scrub, spellings] = [scrubberOf(secrets), spellingsOf(secrets)];
    this.#spellings = spellings.map((spelling) => Buffer.from(spelling));
    this.isIdle = spellings.length === 0;
    this.text = this.isIdle ? scrub : (text) => withoutFragments(scrub(text), spellings);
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

  /** Whether the bytes hold a value. */
  async finds(chunks: AsyncIterable<Buffer>): Promise<boolean> {
    if (this.isIdle) return false;
    const longest = Math.max(...this.#spellings.map(({ length }) => length));
    let bytes = Buffer.alloc(0);
    for await (const chunk of chunks) {
      bytes = Buffer.concat([bytes.subarray(-longest), chunk]);
      if (this.#spellings.some((secret) => bytes.includes(secret))) return true;
    }
    return false;
  }

  #clean(value: unknown): unknown {
    if (typeof value === "string") return this.text(value);
    if (typeof value !== "object" || value === null) return value;
    if (Array.isArray(value)) return value.map((item) => this.#clean(item));
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [this.text(key), this.#clean(item)]));
  }
}

/** A cut may fall within a value, and leave a part of it on either side. */
function withoutFragments(text: string, spellings: readonly string[]): string {
  const longest = (overlap: (spelling: string) => number) =>
    Math.max(0, ...spellings.map(overlap).filter((length) => length >= MIN_FRAGMENT_LENGTH));
  const parts = text.split(CUT);
  const cleaned = parts.map((part, index) => {
    if (index % 2 === 1) return part;
    const start = index > 0 ? longest((spelling) => overlapOf(spelling, part)) : 0;
    const end = index < parts.length - 1 ? longest((spelling) => overlapOf(part, spelling)) : 0;
    return `${start ? REDACTED : ""}${part.slice(start, part.length - end)}${end ? REDACTED : ""}`;
  });
  return cleaned.join("");
}
