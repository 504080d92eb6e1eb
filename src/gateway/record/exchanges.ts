import { writeFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import type { ContentStore } from "../../support/content-store.ts";
import { digestOfBytes } from "../../support/digest.ts";
import type { Json } from "../../support/json.ts";
import type { Culprit, FailureKind } from "../calls/call-failure.ts";
import type { ReplyPart, Tokens } from "../protocols/conversation.ts";
import { dropImages, holdsTicket, referToImages } from "./images.ts";
import { linesOf } from "./lines.ts";
import { type Reference, Restorer } from "./references.ts";
import type { Spent } from "./usage.ts";

/** A request as the harness made it, and the reply as the harness got it. */
export interface Exchange {
  /** From 1, in order of arrival. */
  call: number;
  /** As in the trajectory; null for a call that is not a step. */
  thread: number | null;
  path: string;
  /** The entry of models.yaml that answered. */
  model: string;
  startMs: number;
  durationMs: number;
  request: Json;
  /** 0 if the harness hung up, or was stopped, before anything was sent. */
  status: number;
  response: string;
  /** What went wrong with each try. */
  failures: string[];
  /** Lets an attempt that was killed be accounted for. Older files lack it. */
  spent?: Spent;
  /** The agent's own clock when the call ended. Older files lack this too, and all that follows. */
  agentMs?: number;
  /** Set if the request itself was refused, as it would be again. */
  rejection?: FailureKind;
  /** Whose doing that was, if not the agent's. */
  culprit?: Culprit;
  /** How long the provider took, and for how much of that it had other units' calls too. */
  providerMs?: number;
  sharedMs?: number;
  /** What the gateway's own calls have spent since the exchange before. */
  probes?: Spent[];
  /** The reply's own counts, if failed tries may have added to what was spent. */
  tokens?: Tokens;
  /** The reply with its provider's signatures, if the harness's protocol could not carry them. */
  signed?: ReplyPart[];
}

/** A field's value by its number, or a list's values as runs of numbers: first and count. */
type Numbers = number | [number, number][];

export interface ValueLine {
  value: unknown;
  /** Its parts that are in the content store. */
  content?: Reference[];
}

type Line =
  | ValueLine
  | { exchange: Omit<Exchange, "thread" | "request">; request: Record<string, Numbers> }
  | { threads: Record<number, number> };

/** JSON lines in which each message, tool and other value is written once, however many requests repeat it. */
export class ExchangeLog {
  readonly #path: string;
  readonly #numbers = new Map<string, number>();
  /** The last request, which the next mostly repeats: comparing is far cheaper than hashing again. */
  #previous = new Map<string, { value: unknown; number: number }[]>();
  readonly #unwritten: string[] = [];
  #hasBegun = false;
  #writeError: unknown;

  constructor(path: string) {
    this.#path = path;
  }

  /** Swaps the items that a new request repeats for those already held, so that a conversation is in memory once. */
  shareRepeats(request: Json): void {
    for (const [field, earlier] of this.#previous) {
      const items = itemsOf(field, request[field]);
      if (!items && earlier[0] && isDeepStrictEqual(earlier[0].value, request[field]))
        request[field] = earlier[0].value;
      if (!items) continue;
      for (const [position, { value }] of earlier.entries()) {
        if (position < items.length && isDeepStrictEqual(value, items[position])) items[position] = value;
      }
    }
  }

  add({ request, ...exchange }: Omit<Exchange, "thread">): void {
    const previous = this.#previous;
    this.#previous = new Map();
    const fields = Object.entries(request).map(([field, content]) => {
      const items = itemsOf(field, content);
      const stored = (items ?? [content]).map((value, position) => {
        const earlier = previous.get(field)?.[position];
        return earlier && isDeepStrictEqual(earlier.value, value) ? earlier : { value, number: this.#store(value) };
      });
      this.#previous.set(field, stored);
      const numbers = stored.map(({ number }) => number);
      return [field, items ? runsOf(numbers) : numbers[0]];
    });
    this.#write({ exchange, request: Object.fromEntries(fields) });
  }

  /** A unit that made no call leaves no file. */
  close(threads: Record<number, number>): void {
    if (this.#hasBegun) this.#write({ threads });
    if (this.#writeError) throw this.#writeError;
  }

  #store(value: unknown): number {
    const json = JSON.stringify(value);
    const digest = digestOfBytes(json);
    if (!this.#numbers.has(digest)) this.#unwritten.push(valueLine(json));
    const number = this.#numbers.get(digest) ?? this.#numbers.size;
    this.#numbers.set(digest, number);
    return number;
  }

  /** At once, so that a thousand units in flight hold neither open files nor copies that wait for the disk. */
  #write(last: Line): void {
    const lines = [...this.#unwritten.splice(0), JSON.stringify(last), ""];
    try {
      if (!this.#writeError) writeFileSync(this.#path, lines.join("\n"), { flag: this.#hasBegun ? "a" : "w" });
    } catch (error) {
      // It is reported by `close`.
      this.#writeError = error;
    }
    this.#hasBegun = true;
  }
}

/** A list of tools is one value: its items are small, and units share it whole. */
function itemsOf(field: string, content: unknown): unknown[] | undefined {
  return Array.isArray(content) && field !== "tools" ? content : undefined;
}

function valueLine(json: string): string {
  if (!holdsTicket(json)) return `{"value":${json}}`;
  const line: ValueLine = { value: JSON.parse(json) };
  return JSON.stringify({ ...line, content: referToImages(line) });
}

function runsOf(numbers: number[]): [number, number][] {
  const runs: [number, number][] = [];
  for (const number of numbers) {
    const last = runs.at(-1);
    if (last && last[0] + last[1] === number) last[1]++;
    else runs.push([number, 1]);
  }
  return runs;
}

/** Large images are left out of the requests, since a replay asks only whether they were there. */
export async function readExchanges(path: string, content: ContentStore): Promise<Exchange[]> {
  const restorer = new Restorer(path, content);
  const values: unknown[] = [];
  const exchanges: Exchange[] = [];
  const resolve = (reference: Numbers) =>
    typeof reference === "number"
      ? values[reference]
      : reference.flatMap(([first, count]) => values.slice(first, first + count));

  for await (const bytes of linesOf(path)) {
    const line: Line = JSON.parse(bytes.toString());
    if ("value" in line) {
      restorer.restore(line, line.content);
      dropImages(line.value);
      values.push(line.value);
    } else if ("threads" in line)
      for (const exchange of exchanges) exchange.thread = line.threads[exchange.call] ?? null;
    else {
      const fields = Object.entries(line.request).map(([field, reference]) => [field, resolve(reference)]);
      exchanges.push({ ...line.exchange, thread: null, request: Object.fromEntries(fields) });
    }
  }
  return exchanges.sort((a, b) => a.call - b.call);
}
