import { isDeepStrictEqual } from "node:util";
import type { Json } from "../../../support/json.ts";
import { partsOf, type ReplyPart } from "../conversation.ts";
import { type History, typedParts, withReasoning } from "../history.ts";
import { contentParts } from "../protocol.ts";

const TYPES = new Map<unknown, ReplyPart["type"]>([
  ["text", "text"],
  ["tool_use", "call"],
  ["thinking", "reasoning"],
  ["redacted_thinking", "reasoning"],
]);

export function isThinking({ type }: Json): boolean {
  return TYPES.get(type) === "reasoning";
}

export const history: History = {
  ...typedParts("text", ["tool_use_id", "id"]),
  field: "messages",
  restored(messages, reply) {
    const blocks = messages.flatMap(({ content }) => contentParts(content));
    const signed = partsOf(reply, "reasoning").map(({ native }) => native);
    if (isDeepStrictEqual(blocks.filter(isThinking), signed)) return messages;
    return [{ ...messages[0], content: withReasoning(blocks, reply, ({ type }) => TYPES.get(type)) }];
  },
};
