import { isObject, type Json, objectOf, objectsOf, stringOf } from "../../../support/json.ts";
import { partsOf } from "../conversation.ts";
import type { History, MediaRule } from "../history.ts";

export function withParts(item: Json, change: (part: Json, at: number, all: Json[]) => Json): Json {
  return { ...item, parts: objectsOf(item.parts).map(change) };
}

function noteOn({ inlineData, fileData }: Json, rule: MediaRule): string | undefined {
  const medium = inlineData ?? fileData;
  if (!isObject(medium)) return undefined;
  return rule({ isImage: stringOf(medium.mimeType).startsWith("image/"), isLink: fileData !== undefined });
}

/** A text part beside a result would start a new turn, so the note goes inside. */
function withNoteInResult(part: Json, text: string): Json {
  const result = objectOf(part.functionResponse);
  const response = objectOf(result.response);
  const field = typeof response.output === "string" ? "output" : "note";
  const joined = [response[field], text].filter(Boolean).join("\n\n");
  return { ...part, functionResponse: { ...result, response: { ...response, [field]: joined } } };
}

export const history: History = {
  field: "contents",
  mediaAt: /^contents(\.(\d+|parts|function_?response|inline_?data))+\.data$/i,
  isModels: ({ role }) => role === "model",
  userSays: (text) => ({ role: "user", parts: [{ text }] }),
  withNote(item, text) {
    const parts = objectsOf(item.parts);
    const result = parts.findLast(({ functionResponse }) => functionResponse);
    if (!result) return { ...item, parts: [...parts, { text }] };
    return withParts(item, (part) => (part === result ? withNoteInResult(part, text) : part));
  },
  withMedia: (item, rule) =>
    withParts(item, (part) => {
      const text = noteOn(part, rule);
      if (text) return { text };
      const result = objectOf(part.functionResponse);
      const inner = objectsOf(result.parts);
      const notes = inner.map((each) => noteOn(each, rule));
      if (!notes.some(Boolean)) return part;
      const functionResponse = { ...result, parts: inner.filter((_, at) => !notes[at]) };
      return withNoteInResult({ ...part, functionResponse }, notes.filter(Boolean).join("\n"));
    }),
  withIds: (item, rename) =>
    withParts(item, (part) => {
      const field = part.functionCall ? "functionCall" : "functionResponse";
      const { id } = objectOf(part[field]);
      return id ? { ...part, [field]: { ...objectOf(part[field]), id: rename(stringOf(id)) } } : part;
    }),
  /** A signature goes back on the part that it came on. Summaries of thoughts are not wanted back. */
  restored(items, reply) {
    const parts = items.flatMap((item) => objectsOf(item.parts));
    const calls = parts.filter(({ functionCall }) => functionCall);
    const lastText = parts.findLast(({ text, thought }) => text !== undefined && !thought);
    const signedCalls = partsOf(reply, "call");
    const onText = partsOf(reply, "text").findLast(({ native }) => native)?.native;
    const isKept = (native?: Json) =>
      parts.some(({ thoughtSignature }) => thoughtSignature === native?.thoughtSignature);
    const thoughts = partsOf(reply, "reasoning").filter(({ native }) => native && !isKept(native));
    const signed = parts.map((part) => ({
      ...part,
      ...(part === lastText ? !isKept(onText) && onText : signedCalls[calls.indexOf(part)]?.native),
    }));
    return [
      {
        role: "model",
        parts: [...thoughts.map(({ text, native }) => ({ text, thought: true, ...native })), ...signed],
      },
    ];
  },
};
