import { type Json, objectsOf, stringOf } from "../../../support/json.ts";
import { partsOf, type ReplyPart } from "../conversation.ts";
import { type History, typedParts, withReasoning } from "../history.ts";

function typeOf({ type, role }: Json): ReplyPart["type"] | undefined {
  if (type === "reasoning") return type;
  return role === "assistant" ? "text" : stringOf(type).endsWith("_call") ? "call" : undefined;
}

/** An item without its content is only an id, which a provider that stores nothing cannot find. */
function standsAlone({ type, native }: ReplyPart): boolean {
  return type !== "reasoning" || Boolean(native?.encrypted_content) || objectsOf(native?.content).length > 0;
}

export const history: History = {
  ...typedParts("input_text", ["call_id"]),
  field: "input",
  isModels: (item) => typeOf(item) !== undefined,
  restored(given, reply) {
    const texts = partsOf(reply, "text");
    const messages = given.filter((item) => typeOf(item) === "text");
    // Texts that a harness has joined take the phase of the last.
    const items = given.map((item) =>
      messages.includes(item) ? { ...item, ...texts.at(messages.indexOf(item) - messages.length)?.native } : item,
    );
    const parts = reply.filter(standsAlone);
    const isThere = ({ native }: ReplyPart) =>
      items.some(
        ({ type, encrypted_content, content }) =>
          type === "reasoning" &&
          (native?.encrypted_content ? encrypted_content === native.encrypted_content : content),
      );
    return partsOf(parts, "reasoning").every(isThere) ? items : withReasoning(items, parts, typeOf);
  },
};
