/** The conversation as a protocol's requests hold it, for the edits that must leave all else in a request as it is. */
import { isObject, type Json, objectOf, objectsOf, stringOf } from "../../support/json.ts";
import type { ReplyPart } from "./conversation.ts";

/** The text to put in the place of an image or file, or nothing to keep it. */
export type MediaRule = (medium: { isImage: boolean; isLink: boolean }) => string | undefined;

export interface History {
  /** The request's field that lists its items. */
  field: string;
  /** The ways, from a request down, to the bytes of an image, a document or a sound. */
  mediaAt: RegExp;
  isModels(item: Json): boolean;
  userSays(text: string): Json;
  /** Adds to an item that is not the model's. A new turn would break strict templates, and end a chain of reasoning. */
  withNote(item: Json, text: string): Json;
  withMedia(item: Json, rule: MediaRule): Json;
  /** With other ids for the calls that it makes or answers. */
  withIds(item: Json, rename: (id: string) => string): Json;
  /** Gives one of the model's turns, whatever a harness has made of it, all that the provider wants back from its reply. */
  restored(items: Json[], reply: readonly ReplyPart[]): Json[];
}

/** Responses takes a bare text for a conversation of one message. */
export function itemsOf(body: Json, { field, userSays }: History): Json[] {
  const given = body[field];
  return typeof given === "string" ? [userSays(given)] : objectsOf(given);
}

const IMAGE_TYPES = ["image", "image_url", "input_image"];

/** What the protocols share whose items have a `role`, and a `content` of typed parts. */
export function typedParts(textType: string, idFields: readonly string[]) {
  const textPart = (text: string) => ({ type: textType, text });
  return {
    mediaAt:
      /^(messages|input)(\.(\d+|content|output|source|image_url|file|input_audio))+\.(url|image_url|data|file_data)$/,
    isModels: ({ role }) => role === "assistant",
    userSays: (content) => ({ role: "user", content }),
    withNote(item, text) {
      const field = "output" in item ? "output" : "content";
      const content = item[field];
      const added = Array.isArray(content) ? [...content, textPart(text)] : `${stringOf(content)}\n\n${text}`;
      return { ...item, [field]: added };
    },
    withMedia: (item, rule) =>
      mapParts(item, (part) => {
        const medium = { isImage: IMAGE_TYPES.includes(stringOf(part.type)), isLink: isLink(part) };
        const text = medium.isImage || medium.isLink ? rule(medium) : undefined;
        return text ? textPart(text) : part;
      }),
    withIds: (item, rename) =>
      mapParts(item, (part) => {
        const field = idFields.find((name) => typeof part[name] === "string");
        return field ? { ...part, [field]: rename(stringOf(part[field])) } : part;
      }),
  } satisfies Partial<History>;
}

/** Changes an item, and each part within it. */
function mapParts(given: Json, change: (part: Json) => Json): Json {
  let part = change(given);
  for (const field of ["content", "output", "tool_calls"]) {
    const inner = part[field];
    if (!Array.isArray(inner)) continue;
    part = { ...part, [field]: inner.map((each: unknown) => (isObject(each) ? mapParts(each, change) : each)) };
  }
  return part;
}

/** An image or file that the provider would fetch. */
function isLink({ image_url, file_url, source }: Json): boolean {
  const addresses = [image_url, objectOf(image_url).url, file_url, objectOf(source).url];
  return addresses.map(stringOf).some((address) => address !== "" && !address.startsWith("data:"));
}

/**
 * For protocols in which reasoning is a block beside texts and calls: puts the reply's blocks where they stood, in the
 * place of the harness's. Reasoning that nothing follows is left out, since providers refuse it.
 */
export function withReasoning(
  blocks: Json[],
  reply: readonly ReplyPart[],
  typeOf: (block: Json) => ReplyPart["type"] | undefined,
): Json[] {
  const rest = blocks.filter((block) => typeOf(block) !== "reasoning");
  const placed: Json[] = [];
  for (const { type, native } of reply) {
    const at = rest.findIndex((block) => typeOf(block) === type);
    if (type === "reasoning") placed.push(...(native && rest.length > 0 ? [native] : []));
    else if (at === 0 || (at > 0 && type === "call")) placed.push(...rest.splice(0, at + 1));
  }
  return [...placed, ...rest];
}
