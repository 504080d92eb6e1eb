import type { RemoteModel } from "../../catalog/models/model.ts";
import type { Drop } from "../protocols/protocol.ts";

export const BETA_HEADER = "anthropic-beta";

/** Bedrock does not say which beta it refuses, so those that it is known to take are the last to go. */
const USUALLY_TAKEN =
  /^(interleaved-thinking|thinking-|context-(1m|management)|effort-|compact-|computer-use|tool-(search|examples)|mid-conversation-)/;

export function betasIn(header = ""): string[] {
  return [...new Set(header.split(",").map((beta) => beta.trim()))].filter(Boolean);
}

/**
 * Anthropic's betas that a provider has refused to one unit. A harness cannot know that a cloud is behind the gateway,
 * and what each takes changes weekly, so it is learnt from refusals. Those that the entry asks for always stay.
 */
export class RefusedBetas {
  readonly #refused = new Set<string>();
  readonly #own: string[];
  readonly #drop: Drop;

  constructor({ headers = {} }: RemoteModel, drop: Drop) {
    this.#own = betasIn(Object.entries(headers).find(([name]) => name.toLowerCase() === BETA_HEADER)?.[1] ?? "");
    this.#drop = drop;
  }

  removeFrom(headers: Record<string, string>): Record<string, string> {
    if (this.#refused.size === 0) return headers;
    const { [BETA_HEADER]: asked, ...others } = headers;
    const kept = betasIn(asked).filter((beta) => !this.#refused.has(beta));
    return kept.length > 0 ? { ...others, [BETA_HEADER]: kept.join() } : others;
  }

  /** From the refusal of a request with these headers. Returns whether the next will differ. */
  learn(refusal: string, headers: Record<string, string>): boolean {
    if (!/beta flag|anthropic.beta/i.test(refusal)) return false;
    const sent = betasIn(headers[BETA_HEADER]);
    const named = [...sent, ...this.#own].filter((beta) => refusal.includes(beta));
    const suspects = (named.length > 0 ? named : sent).filter((beta) => !this.#own.includes(beta));
    const unusual = suspects.filter((beta) => !USUALLY_TAKEN.test(beta));
    for (const beta of unusual.length > 0 ? unusual : suspects) {
      this.#refused.add(beta);
      this.#drop(`beta ${beta}, which the provider refused`);
    }
    return suspects.length > 0;
  }
}
