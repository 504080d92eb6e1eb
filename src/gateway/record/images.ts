/**
 * A conversation sends all its images again with every call. They go to the content store as a request arrives, and come
 * back one at a time as it is sent on. In between, a short ticket stands where the base 64 of each one was.
 */
import { createHash, randomBytes } from "node:crypto";
import type { ContentStore } from "../../support/content-store.ts";
import { type Json, parseJson } from "../../support/json.ts";
import { PROTOCOLS } from "../protocols/protocols.ts";
import type { Scrub } from "../providers/secrets.ts";
import { MIN_STORED_BYTES, type Place, type Reference, replaceAt, stringsIn } from "./references.ts";

/** No sandbox ever sees it, so none can write a ticket for content that is not its own. */
const SEAL = randomBytes(16).toString("hex");
/** It gives the digest, and the length in base 64. */
const TICKET = new RegExp(`${SEAL}:([0-9a-f]{64}):(\\d+)`, "g");

/** In JSON, a quote that follows a letter ends a string. So this can only be the end of a key, and the start of its value. */
const VALUE_START = /(?:url|data)"\s{0,16}:\s{0,16}"/g;
const MAX_VALUE_START_LENGTH = 40;
const QUOTE = 0x22;
const DATA_URL = /^data:[\w/+.;=-]{0,200};base64,/;
/** A multiple of three, so that the pieces of base 64 join. */
const PIECE_BYTES = 3 * 2 ** 14;

/** One unit's images, and its documents and sounds. */
export class Images {
  readonly #content: ContentStore;
  readonly #scrub: Scrub;
  /** By the digest of a string as a request spells it: the JSON that takes its place, if it is held. */
  readonly #known = new Map<string, Buffer[] | undefined>();
  #failure: unknown;

  constructor(content: ContentStore, scrub: Scrub) {
    this.#content = content;
    this.#scrub = scrub;
  }

  /** The same JSON, with tickets. Only one long value is in memory at a time. */
  async *takeFrom(json: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
    let value: Buffer[] | undefined;
    /** The end of the last chunk, where a key may have begun. */
    let before = "";
    for await (const chunk of json) {
      let text: string | undefined;
      /** Within `text`, where the last value ended. No key is looked for twice. */
      let from = 0;
      for (let at = 0; at < chunk.length; ) {
        if (value) {
          const end = chunk.indexOf(QUOTE, at);
          value.push(chunk.subarray(at, end < 0 ? undefined : end));
          if (end < 0) break;
          yield* await this.#swap(value);
          [value, at, from] = [undefined, end, before.length + end];
        }
        text ??= before + chunk.toString("latin1");
        VALUE_START.lastIndex = from;
        const start = VALUE_START.test(text) ? VALUE_START.lastIndex - before.length : undefined;
        if (start) value = [];
        yield chunk.subarray(at, start);
        at = start ?? chunk.length;
      }
      before = value ? "" : (text ?? before).slice(from).slice(-MAX_VALUE_START_LENGTH);
    }
    yield* value ?? [];
  }

  /** Undoes `takeFrom` for what only looked like an image, such as a tool's argument, since the gateway reads that. */
  giveBackTexts(request: Json): void {
    if (this.#known.size === 0) return;
    for (const place of stringsIn(request, holdsTicket)) {
      if (!isMedium(request, place)) replaceAt(request, place.at, [...this.putBack(place.text)].join(""));
    }
  }

  /** A text without its tickets, in pieces. Those of base 64 are strings, which take no memory outside the heap. */
  *putBack(text: string): Iterable<Buffer | string> {
    const pieces = text.split(TICKET);
    for (let at = 0; at < pieces.length; at += 3) {
      const [before = "", digest] = pieces.slice(at, at + 2);
      yield Buffer.from(before);
      if (!digest) return;
      const bytes = this.#read(digest);
      for (let start = 0; start < bytes.length; start += PIECE_BYTES) {
        yield bytes.toString("base64", start, start + PIECE_BYTES);
      }
    }
  }

  /** Throws if the store failed, which would otherwise pass for a fault of the provider or the harness. */
  close(): void {
    if (this.#failure) throw this.#failure;
  }

  #read(digest: string): Buffer {
    try {
      return this.#content.read(digest);
    } catch (error) {
      return this.#fail(error);
    }
  }

  #fail(error: unknown): never {
    this.#failure ??= error;
    throw error;
  }

  /** It may empty `value`, so that an image is in memory only once while it waits for the disk. */
  async #swap(value: Buffer[]): Promise<Buffer[]> {
    if (value.reduce((bytes, { length }) => bytes + length, 0) < MIN_STORED_BYTES) return value;
    const spelling = value.reduce((hash, piece) => hash.update(piece), createHash("sha256")).digest("base64");
    if (this.#known.has(spelling)) return this.#known.get(spelling) ?? value;
    const image = decoded(value, this.#scrub);
    if (!image) {
      this.#known.set(spelling, undefined);
      return value;
    }
    value.length = 0;
    const digest = await this.#content.put(image.bytes).catch((error) => this.#fail(error));
    const ticket = [image.head, Buffer.from(`${SEAL}:${digest}:${4 * Math.ceil(image.bytes.length / 3)}`)];
    this.#known.set(spelling, ticket);
    return ticket;
  }
}

/** Nothing unless the JSON string can be given back exactly, and has no secret to be taken out. */
function decoded(spelled: Buffer[], scrub: Scrub): { head: Buffer; bytes: Buffer } | undefined {
  const raw = Buffer.concat(spelled).toString();
  const text = raw.includes("\\") ? parseJson(`"${raw}"`) : raw;
  if (typeof text !== "string" || scrub(text) !== text) return undefined;
  const [head = ""] = DATA_URL.exec(text) ?? [];
  const base64 = text.slice(head.length);
  const bytes = Buffer.from(base64, "base64");
  return bytes.toString("base64") === base64 ? { head: Buffer.from(head), bytes } : undefined;
}

export function holdsTicket(text: string): boolean {
  return text.includes(SEAL);
}

/** The size of a text once its images are put back. */
export function bytesWithImages(text: string): number {
  let bytes = Buffer.byteLength(text);
  for (const [ticket, , length] of text.matchAll(TICKET)) bytes += Number(length) - ticket.length;
  return bytes;
}

/** Takes the tickets out of a line of evidence, since they mean nothing to another process. */
export function referToImages(line: object): Reference[] {
  return stringsIn(line, holdsTicket).map(({ at, text }) => {
    const [head, digest = ""] = text.split(TICKET);
    replaceAt(line, at, head);
    return { at, digest, as: "base64" };
  });
}

/** Cuts off the images that a message of stored format 1 holds itself, which would all be in memory during a replay. */
export function dropImages(message: unknown): void {
  const request = { messages: [message] };
  for (const place of stringsIn(request, ({ length }) => length >= MIN_STORED_BYTES)) {
    // A slice would keep the whole of it alive.
    if (isMedium(request, place)) replaceAt(request, place.at, DATA_URL.test(place.text) ? "data:," : "");
  }
}

function isMedium(request: Json, { at, text }: Place): boolean {
  const holder = at.slice(0, -1).reduce((outer, key) => outer[key] as Json, request);
  const leadsToMedia = Object.values(PROTOCOLS).some(({ history }) => history.mediaAt.test(at.join(".")));
  return leadsToMedia && holder.type !== "text" && (at.at(-1) === "data" || text.startsWith("data:"));
}
