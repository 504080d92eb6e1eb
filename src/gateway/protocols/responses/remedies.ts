import { objectsOf } from "../../../support/json.ts";
import type { Remedy } from "../protocol.ts";

export const remedies: Remedy[] = [
  {
    words: /encrypted.content.*(verified|decrypted)|'rs_\w+'/i,
    loses: "reasoning that the provider refused",
    apply: (body) =>
      Array.isArray(body.input)
        ? { ...body, input: objectsOf(body.input).filter(({ type }) => type !== "reasoning") }
        : body,
  },
];
