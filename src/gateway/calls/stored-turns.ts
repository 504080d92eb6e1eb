import { isDeepStrictEqual } from "node:util";
import type { Message, Prompt, Reply } from "../protocols/conversation.ts";
import type { ModelCall } from "./model-call.ts";

/** Enough for parallel threads, and few enough that memory stays in proportion to one conversation. */
const KEPT = 32;

/** The history behind `previous_response_id`, which only a Responses provider keeps for itself. */
export class StoredTurns {
  readonly #histories = new Map<string, Message[]>();

  /** Instructions are not inherited. */
  withHistory(prompt: Prompt): Prompt {
    const history = prompt.continues && this.#histories.get(prompt.continues);
    if (!history) return prompt;
    const start = prompt.messages[0]?.role === "system" ? 1 : 0;
    const messages = [...prompt.messages.slice(0, start), ...history, ...prompt.messages.slice(start)];
    return { ...prompt, messages, continues: undefined };
  }

  keep({ protocol, body, prompt }: ModelCall, reply: Reply): void {
    if (protocol.api !== "openai-responses" || !reply.id || body.store === false) return;
    // A harness that sends its whole history each time would otherwise leave a copy of it for each call.
    const latest = [...this.#histories.values()].at(-1) ?? [];
    const turns = prompt.messages
      .slice(body.instructions ? 1 : 0)
      .map((turn, index) => (latest[index] && isDeepStrictEqual(latest[index], turn) ? latest[index] : turn));
    this.#histories.set(reply.id, [...turns, { role: "assistant", parts: reply.parts }]);
    for (const id of [...this.#histories.keys()].slice(0, -KEPT)) this.#histories.delete(id);
  }
}
