import type { Json } from "../../support/json.ts";
import { CallFailure } from "../calls/call-failure.ts";
import {
  type Call,
  type Message,
  type Prompt,
  partsOf,
  type Reply,
  type ReplyPart,
} from "../protocols/conversation.ts";
import type { Drop, Protocol } from "../protocols/protocol.ts";

/** Settings that a harness chose with another provider in mind, and the words by which this one may refuse each. */
const OPTIONAL_SETTINGS = [
  ["topP", /top_p/],
  ["temperature", /temperature/],
  ["effort", /reasoning[._ ]effort|['"`]reasoning['"`]|effort|adaptive|support thinking/],
  ["maxTokens", /max_(completion_|output_)?tokens/],
  ["stop", /['"`]stop['"`]|stop[_ ]sequences/],
  ["parallelCalls", /parallel_tool/],
] as const;

/** Writes one unit's requests in a provider's protocol. */
export class Translator {
  readonly #protocol: Protocol;
  readonly #drop: Drop;
  readonly #refused: Partial<Prompt> = {};
  /** Replies by their first call. Providers want their signed reasoning back, and no other protocol can carry it. */
  readonly #signedTurns = new Map<string, ReplyPart[]>();

  constructor(protocol: Protocol, drop: Drop) {
    this.#protocol = protocol;
    this.#drop = drop;
  }

  /** Without the settings that the provider has refused so far. */
  acceptable(prompt: Prompt): Prompt {
    return { ...prompt, ...this.#refused };
  }

  write(prompt: Prompt): Json {
    if (prompt.continues)
      throw new CallFailure("rejected", 400, `Previous response ${prompt.continues} was not found.`, "harness");
    prompt.unread.forEach(this.#drop);
    const flagsErrors = prompt.messages.some(({ parts }) => partsOf(parts, "result").some(({ failed }) => failed));
    if (flagsErrors) this.#drop("error flag of a tool result");
    const messages = prompt.messages.map((message) => this.#withSignatures(message));
    return this.#protocol.writeRequest({ ...prompt, messages }, this.#drop);
  }

  /** Whether the failure names a setting of the prompt as it was sent, which will be left out from now on. */
  yieldsTo({ kind, message }: CallFailure, prompt: Prompt): boolean {
    const [setting] =
      OPTIONAL_SETTINGS.find(([name, words]) => prompt[name] !== undefined && words.test(message)) ?? [];
    if (!setting || kind !== "rejected") return false;
    this.#refused[setting] = undefined;
    this.#drop(`setting ${setting}, which the provider refused`);
    return true;
  }

  answered({ parts, unread }: Pick<Reply, "parts" | "unread">): void {
    unread.forEach(this.#drop);
    const [first] = partsOf(parts, "call");
    if (first && parts.some((part) => part.type !== "text" && part.native)) this.#signedTurns.set(keyOf(first), parts);
  }

  #withSignatures(message: Message): Message {
    const [first] = partsOf(message.parts, "call");
    const signed = first && this.#signedTurns.get(keyOf(first));
    if (!signed) return message;
    const calls = partsOf(signed, "call");
    const parts = message.parts
      .filter((part) => part.type !== "reasoning")
      .map((part) =>
        part.type === "call" ? { ...part, native: calls.find(({ id }) => id === part.id)?.native } : part,
      );
    return { ...message, parts: [...partsOf(signed, "reasoning"), ...parts] };
  }
}

function keyOf({ id, name }: Call): string {
  return `${id} ${name}`;
}
