import { type Json, numberOf, objectOf, objectsOf } from "../../../support/json.ts";
import { contentParts, type Remedy } from "../protocol.ts";
import { isThinking } from "./history.ts";

function thinkingAs(from: string, to: string): Remedy["apply"] {
  return (body) => (objectOf(body.thinking).type === from ? { ...body, thinking: { type: to } } : body);
}

function withoutThinking(message: Json): Json[] {
  const content = contentParts(message.content).filter((block) => !isThinking(block));
  return content.length > 0 ? [{ ...message, content }] : [];
}

export const remedies: Remedy[] = [
  // Only the provider can tell which blocks still fit the conversation before them.
  {
    words: /bound to a different conversation/,
    loses: "reasoning from before the harness changed its prompt, tools or history",
    apply: (body) => ({
      ...body,
      thinking: {
        type: "adaptive",
        ...objectOf(body.thinking),
        block_binding: { prefix_mismatch_behavior: "drop_block" },
      },
    }),
  },
  {
    words: /signature.*thinking|thinking.*cannot be modified|block_binding/i,
    loses: "reasoning that the provider refused",
    apply: (body) => ({
      ...body,
      ...(body.thinking !== undefined && { thinking: { ...objectOf(body.thinking), block_binding: undefined } }),
      messages: objectsOf(body.messages).flatMap(withoutThinking),
    }),
  },
  // Models differ in what they call thinking that is off, or on.
  { words: /between_tools/, apply: thinkingAs("disabled", "between_tools") },
  { words: /adaptive/, apply: thinkingAs("enabled", "adaptive") },
  {
    words: /max_tokens: \d+ > (\d+)/,
    apply: (body, [, most]) => ({ ...body, max_tokens: Math.min(numberOf(body.max_tokens) ?? 0, Number(most)) }),
  },
];
