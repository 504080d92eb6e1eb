import { digestOfBytes } from "../../../support/digest.ts";
import { type Json, objectsOf } from "../../../support/json.ts";
import { textOf } from "../conversation.ts";
import { contentParts, type Remedy, UNSIGNED } from "../protocol.ts";
import { history } from "./history.ts";
import { readContent } from "./request.ts";

const SHORT_ID = /^[a-z0-9]{9}$/i;

function eachMessage(change: (message: Json, before: Json | undefined) => Json | Json[]): Remedy["apply"] {
  return (body) => ({
    ...body,
    messages: objectsOf(body.messages).flatMap((message, at, all) => change(message, all[at - 1])),
  });
}

export const remedies: Remedy[] = [
  {
    words: /use .?max_completion_tokens/i,
    apply: ({ max_tokens, ...body }) => ({ max_completion_tokens: max_tokens, ...body }),
  },
  // DeepSeek and Gemini want something even on turns that they did not write, or wrote without thought.
  {
    words: /reasoning_content.*(passed back|missing)|missing.*reasoning_content/i,
    apply: eachMessage((message) =>
      history.isModels(message) ? { ...message, reasoning_content: message.reasoning_content ?? "" } : message,
    ),
  },
  {
    words: /openrouter.*missing a thought.signature/is,
    apply: eachMessage((message) => {
      const [first] = objectsOf(message.tool_calls);
      const placeholder = { type: "reasoning.encrypted", data: UNSIGNED, id: first?.id, format: "google-gemini-v1" };
      return first ? { reasoning_details: [{ ...placeholder, index: 0 }], ...message } : message;
    }),
  },
  {
    words: /missing a thought.signature/i,
    apply: eachMessage((message) => {
      const [first, ...rest] = objectsOf(message.tool_calls);
      const extra_content = first?.extra_content ?? { google: { thought_signature: UNSIGNED } };
      return first ? { ...message, tool_calls: [{ ...first, extra_content }, ...rest] } : message;
    }),
  },
  {
    words: /tool call id.*\b9\b/i,
    apply: eachMessage((message) =>
      history.withIds(message, (id) => (SHORT_ID.test(id) ? id : digestOfBytes(id).slice(0, 9))),
    ),
  },
  {
    words: /developer|system message|role .?system/i,
    apply: eachMessage((message, before) =>
      message.role === "system" || message.role === "developer"
        ? { ...message, role: before ? "user" : "system" }
        : message,
    ),
  },
  {
    words: /role .?user.? after role .?tool|roles must alternate/i,
    apply: eachMessage((message, before) =>
      message.role === "user" && before?.role === "tool" ? [{ role: "assistant", content: "OK" }, message] : message,
    ),
  },
  {
    words: /content.*string|string.*content/is,
    apply: eachMessage((message) => {
      const isText = contentParts(message.content).every(({ type }) => type === "text");
      return isText ? { ...message, content: textOf(readContent(message.content, [])) } : message;
    }),
  },
  {
    words: /does not support thinking/,
    loses: "setting reasoning_effort, which the provider refused",
    apply: ({ reasoning_effort: _, ...body }) => body,
  },
];
