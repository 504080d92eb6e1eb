import { objectsOf, stringsOf } from "../../../support/json.ts";
import type { Remedy } from "../protocol.ts";

export const remedies: Remedy[] = [
  // Stored items must come back together, under ids that a harness may have dropped. Unstored ones stand alone.
  {
    words: /without its required .* item/,
    apply: (body) =>
      body.previous_response_id || body.conversation
        ? body
        : { ...body, store: false, include: [...new Set([...stringsOf(body.include), "reasoning.encrypted_content"])] },
  },
  {
    words: /encrypted.content.*(verified|decrypted)|'rs_\w+'/i,
    loses: "reasoning that the provider refused",
    apply: (body) =>
      Array.isArray(body.input)
        ? { ...body, input: objectsOf(body.input).filter(({ type }) => type !== "reasoning") }
        : body,
  },
];
