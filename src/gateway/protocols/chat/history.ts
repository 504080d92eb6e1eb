import { objectsOf } from "../../../support/json.ts";
import { partsOf } from "../conversation.ts";
import { type History, typedParts } from "../history.ts";
import { contentParts } from "../protocol.ts";

export const history: History = {
  ...typedParts("text", ["tool_call_id", "id"]),
  field: "messages",
  restored(messages, reply) {
    const calls = partsOf(reply, "call");
    const { thinking, ...fields } = Object.assign({}, ...partsOf(reply, "reasoning").map(({ native }) => native));
    const main = messages.find(({ tool_calls }) => objectsOf(tool_calls).length > 0) ?? messages[0];
    return messages.map((message) => {
      const whole = { ...message, ...(message === main && fields) };
      if (Array.isArray(message.tool_calls)) {
        const nativeOf = (id: unknown) => calls.find((call) => call.id === id)?.native;
        whole.tool_calls = objectsOf(message.tool_calls).map((call) => ({ ...call, ...nativeOf(call.id) }));
      }
      if (!thinking || message !== main) return whole;
      // Mistral's reasoning is a part of the content. The harness was shown it as `reasoning_content`.
      const said = contentParts(message.content || []).filter(({ type }) => type !== "thinking");
      const thought = { type: "thinking", thinking: [{ type: "text", text: thinking }] };
      return { ...whole, reasoning_content: undefined, content: [thought, ...said] };
    });
  },
};
