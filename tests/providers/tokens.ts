/** The stand-ins' own count: four characters a token, and a little for each turn. */
import { createHash } from "node:crypto";
import type { Conversation, Turn } from "./conversation.ts";

/** `input` includes `cached`, and `output` includes `reasoning`. */
export interface Usage {
  input: number;
  cached: number;
  output: number;
  reasoning: number;
}

const TOKENS_PER_TURN = 4;
const TOKENS_PER_IMAGE = 768;

export function tokensOf(text: string): number {
  return Math.ceil(text.length / 4);
}

export function turnTokens({ text, images, calls }: Pick<Turn, "text" | "images" | "calls">): number {
  const written = calls.map((call) => call.name + JSON.stringify(call.arguments)).join("");
  return TOKENS_PER_TURN + tokensOf(text + written) + images * TOKENS_PER_IMAGE;
}

export function promptTokens({ tools, turns }: Conversation): number {
  return turns.reduce((sum, turn) => sum + turnTokens(turn), tools.length > 0 ? tokensOf(JSON.stringify(tools)) : 0);
}

/** Remembers whole prompts, so that one which extends another is cached that far. */
export class PromptCache {
  readonly #tokens = new Map<string, number>();

  /** Gives how many of the prompt's tokens were cached, and caches the rest. */
  use(conversation: Conversation): number {
    const hash = createHash("sha256").update(JSON.stringify(conversation.tools));
    const prefixes = conversation.turns.map((turn) => hash.update(JSON.stringify(turn)).copy().digest("hex"));
    const cached = Math.max(0, ...prefixes.slice(0, -1).map((prefix) => this.#tokens.get(prefix) ?? 0));
    this.#tokens.set(hash.digest("hex"), promptTokens(conversation));
    return cached;
  }
}
