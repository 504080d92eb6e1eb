import { MIN_SECRET_LENGTH, privateTextsOf, secretsOf } from "../../catalog/models/credentials.ts";
import { REDACTED } from "../../catalog/models/key-shapes.ts";
import type { Model } from "../../catalog/models/model.ts";
import type { ReplyEvent } from "../protocols/conversation.ts";

export type Scrub = (text: string) => string;

const MIN_QUOTED_LENGTH = 4;
/** Of one model. A call outlasts a few renewals at most, and a credential has up to three parts. */
const MAX_ISSUED_SECRETS = 12;

/** What no provider may repeat: the secrets of a run's entries, and the credentials that clouds issue during it. */
export class Secrets {
  readonly #models: readonly Model[];
  readonly #issued = new Map<string, string[]>();
  #scrub: Scrub | undefined;

  constructor(models: readonly Model[]) {
    this.#models = models;
  }

  /** Removes them from a text, in the spellings that a provider may echo. */
  readonly scrub: Scrub = (text) => {
    this.#scrub ??= scrubberOf(this.#models.flatMap((model) => this.of(model)));
    return this.#scrub(text);
  };

  of(model: Model): string[] {
    return [...secretsOf(model), ...(this.#issued.get(model.name) ?? [])];
  }

  add({ name }: Model, issued: readonly string[]): void {
    const earlier = (this.#issued.get(name) ?? []).filter((secret) => !issued.includes(secret));
    this.#issued.set(name, [...earlier, ...issued].slice(-MAX_ISSUED_SECRETS));
    this.#scrub = undefined;
  }
}

export function scrubberOf(secrets: readonly string[]): Scrub {
  const spellings = spellingsOf(secrets);
  return (text) => spellings.reduce((clean, spelling) => clean.replaceAll(spelling, REDACTED), text);
}

/** What is too short or too ordinary to look for in a reply is still taken out of an error, where a server may quote it. */
export function withoutPrivateTexts(error: string, model: Model): string {
  const texts = privateTextsOf(model);
  return texts
    .filter(({ length }) => length >= MIN_QUOTED_LENGTH && length < MIN_SECRET_LENGTH)
    .map((text) => new RegExp(`(?<!\\w)${RegExp.escape(text)}(?!\\w)`, "g"))
    .reduce((clean, word) => clean.replace(word, REDACTED), scrubberOf(texts)(error));
}

/** The forms of those that are long enough to look for, longest first. */
export function spellingsOf(secrets: readonly string[]): string[] {
  const spellings = secrets.filter(({ length }) => length >= MIN_SECRET_LENGTH).flatMap(encodedForms);
  return [...new Set(spellings)].sort((a, b) => b.length - a.length);
}

/** As it is, and as JSON, addresses, hex and base64 write it. */
export function encodedForms(secret: string): string[] {
  // A tool's arguments are JSON within JSON.
  const json = inJson(secret).flatMap((once) => [once, ...inJson(once)]);
  const hex = Buffer.from(secret).toString("hex");
  return [secret, ...json, ...inAddress(secret), hex, hex.toUpperCase(), ...inBase64(secret)];
}

/** As JavaScript, PHP, Python and Go write it. */
function inJson(text: string): string[] {
  const quoted = JSON.stringify(text).slice(1, -1);
  const coded = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return [quoted, quoted.replaceAll("/", "\\/"), quoted.replace(/[^ -~]/g, coded), quoted.replace(/[<>&]/g, coded)];
}

function inAddress(text: string): string[] {
  const [component, form] = [encodeURIComponent(text), new URLSearchParams({ "": text }).toString().slice(1)];
  return [component, component.replaceAll("%2F", "/"), form].flatMap((coded) => [
    coded,
    coded.replace(/%../g, (code) => code.toLowerCase()),
  ]);
}

/** The characters that depend on it alone, for each of the three places at which it can start within a longer text. */
function inBase64(text: string): string[] {
  return [0, 1, 2].flatMap((offset) => {
    const bytes = Buffer.concat([Buffer.alloc(offset), Buffer.from(text)]);
    const own = (coded: string) => coded.slice(Math.ceil((offset * 4) / 3), Math.floor((bytes.length * 4) / 3));
    return [own(bytes.toString("base64")), own(bytes.toString("base64url"))];
  });
}

/** One server-sent event, and what was read from it. */
export interface Frame {
  name?: string;
  data: string;
  events: ReplyEvent[];
}

/** Redacts a key that a stream spells out over several events, by holding back whatever may be its start. */
export class SplitKeyFilter {
  readonly #spellings: string[];
  readonly #held: Frame[] = [];

  constructor(secrets: readonly string[]) {
    this.#spellings = spellingsOf(secrets);
  }

  /** Returns the frames that are now safe to send. */
  push(frame: Frame, isLast: boolean): Frame[] {
    if (this.#spellings.length === 0) return [frame];
    this.#held.push(frame);
    let text = this.#text;
    for (const key of this.#spellings) {
      for (let start = text.indexOf(key); start >= 0; start = text.indexOf(key, start + 1)) {
        this.#redact(start, key.length);
        text = this.#text;
      }
    }
    return !isLast && this.#spellings.some((key) => overlapOf(text, key) > 0) ? [] : this.#held.splice(0);
  }

  get #text(): string {
    const events = this.#held.flatMap((frame) => frame.events);
    return events.map((event) => ("text" in event ? event.text : "")).join("");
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

/** The most characters that both end `before` and start `after`. */
export function overlapOf(before: string, after: string): number {
  const first = after.charAt(0);
  for (let at = before.indexOf(first, before.length - after.length); at >= 0; at = before.indexOf(first, at + 1)) {
    if (at === before.length || after.startsWith(before.slice(at))) return before.length - at;
  }
  return 0;
}
