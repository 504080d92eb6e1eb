/** How a line of evidence names the parts of its JSON that are in the run's content store. */
import type { ContentStore } from "../../support/content-store.ts";
import { DamageError } from "../../support/errors.ts";
import type { Json } from "../../support/json.ts";

/** A file takes a block of this size and a flush, so anything smaller is cheaper where it is. */
export const MIN_STORED_BYTES = 4096;

export type Path = (string | number)[];

/** It lies beside the JSON, not within it, so that nothing an agent sends can pass for one. */
export interface Reference {
  /** The keys that lead to the place. */
  at: Path;
  digest: string;
  /** A text or JSON replaces what is there. The bytes of an image follow it, in base 64. */
  as: "text" | "json" | "base64";
}

export interface Place {
  at: Path;
  text: string;
}

/** Each string within a value, in a list, so that they can be replaced meanwhile. */
export function stringsIn(value: unknown, wanted: (text: string) => boolean): Place[] {
  const places: Place[] = [];
  const at: Path = [];
  const visit = (inner: unknown) => {
    if (typeof inner === "string" && wanted(inner)) places.push({ at: [...at], text: inner });
    if (typeof inner !== "object" || inner === null) return;
    for (const [key, item] of Array.isArray(inner) ? inner.entries() : Object.entries(inner)) {
      at.push(key);
      visit(item);
      at.pop();
    }
  };
  visit(value);
  return places;
}

/** False if there is no such place. */
export function replaceAt(root: object, at: Path, value: unknown): boolean {
  const has = (holder: unknown, key: Path[number]): holder is Json =>
    typeof holder === "object" && holder !== null && Object.hasOwn(holder, key);
  const holder = at.slice(0, -1).reduce<unknown>((outer, key) => has(outer, key) && outer[key], root);
  const key = at.at(-1) ?? "";
  if (!has(holder, key)) return false;
  holder[key] = value;
  return true;
}

/** Puts texts and JSON back into what was read from one file. Images stay where they are. */
export class Restorer {
  readonly #path: string;
  readonly #content: ContentStore;
  readonly #texts = new Map<string, string>();

  constructor(path: string, content: ContentStore) {
    this.#path = path;
    this.#content = content;
  }

  /** Throws a `DamageError` if a part is missing. */
  restore(root: object, references: readonly Reference[] = []): void {
    // JSON was moved last, and holds the places of the others.
    for (const { at, digest, as } of references.toReversed()) {
      if (as === "base64") continue;
      const text = this.#texts.get(digest) ?? this.#content.read(digest).toString();
      this.#texts.set(digest, text);
      if (!replaceAt(root, at, as === "json" ? JSON.parse(text) : text))
        throw new DamageError(this.#path, "is damaged");
    }
  }
}
