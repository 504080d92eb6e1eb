import { apiKeyOf, type Model } from "../../catalog/model.ts";
import type { ReplyEvent } from "../conversation.ts";

export type Scrub = (text: string) => string;

/** Shorter values are placeholders such as `EMPTY` or `ollama`, and replacing them would damage ordinary text. */
const MIN_KEY_LENGTH = 8;
const REDACTED = "[redacted]";

/** Removes the models' keys from a text, in the spellings that a provider may echo. */
export function scrubberFor(models: readonly Model[]): Scrub {
  return scrubberOf(keysOf(models));
}

export function scrubberOf(secrets: readonly string[]): Scrub {
  const spellings = spellingsOf(secrets);
  return (text) => spellings.reduce((clean, spelling) => clean.replaceAll(spelling, REDACTED), text);
}

/** Longest first. */
export function spellingsOf(secrets: readonly string[]): string[] {
  const spellings = secrets
    .filter(({ length }) => length >= MIN_KEY_LENGTH)
    .flatMap((key) => {
      const quoted = JSON.stringify(key).slice(1, -1);
      return [key, quoted, quoted.replaceAll("/", "\\/"), encodeURIComponent(key)];
    });
  return [...new Set(spellings)].sort((a, b) => b.length - a.length);
}

/** One server-sent event, and what was read from it. */
export interface Frame {
  name?: string;
  data: string;
  events: ReplyEvent[];
}

/** Fewer characters of a key than this are ordinary text, and are not held back. */
const TELLING_LENGTH = 6;

/** Redacts a key that a stream spells out over several events, by holding back what may be its start. */
export class SplitKeyFilter {
  readonly #key: string | undefined;
  readonly #held: Frame[] = [];
  /** The end of the text that was let through. */
  #before = "";

  constructor(model: Model) {
    [this.#key] = keysOf([model]);
  }

  /** Returns the frames that are now safe to send. */
  push(frame: Frame, isLast: boolean): Frame[] {
    const key = this.#key;
    if (!key) return [frame];
    this.#held.push(frame);
    for (let start = this.#text.indexOf(key); start >= 0; start = this.#text.indexOf(key, start + 1)) {
      this.#redact(start - this.#before.length, key.length);
    }
    const text = this.#text;
    const opening = text.lastIndexOf(key.slice(0, TELLING_LENGTH));
    if (!isLast && opening >= 0 && key.startsWith(text.slice(opening))) return [];
    this.#before = text.slice(1 - TELLING_LENGTH);
    return this.#held.splice(0);
  }

  get #text(): string {
    const events = this.#held.flatMap((frame) => frame.events);
    return this.#before + events.map((event) => ("text" in event ? event.text : "")).join("");
  }

  #redact(start: number, length: number): void {
    let from = start;
    let marker = REDACTED;
    for (const frame of this.#held) {
      for (const event of frame.events.filter((candidate) => "text" in candidate)) {
        const { text } = event;
        if (text && from < text.length && from + length > 0) {
          event.text = text.slice(0, Math.max(0, from)) + marker + text.slice(from + length);
          frame.data &&= JSON.stringify(JSON.parse(frame.data), (_, value) => (value === text ? event.text : value));
          marker = "";
        }
        from -= text.length;
      }
    }
  }
}

function keysOf(models: readonly Model[]): string[] {
  return models.map((model) => apiKeyOf(model) ?? "").filter((key) => key.length >= MIN_KEY_LENGTH);
}
