/** Changed copies of a request in its provider's protocol, each of which takes away one possible cause of a refusal. */
import { isObject, type Json, objectsOf, stringOf } from "../../support/json.ts";
import type { Protocol } from "../protocols/protocol.ts";
import { bytesWithImages } from "../record/images.ts";

const TEXT_FIELDS = ["content", "text", "output"];
const ARGUMENT_FIELDS = ["input", "args"];
const KEPT_CHARACTERS = 200;
const PLAIN_TEXT = "OK";

/** The least that any working entry answers. */
export function greeting({ history }: Protocol): Json {
  return { [history.field]: [history.userSays("Reply with the word OK.")] };
}

/** With plain stand-ins for all that the model itself wrote. What the harness has rewritten stays. */
export function mended(body: Json, protocol: Protocol, written: ReadonlySet<string>): Json {
  const offered = protocol.readRequest(body).tools.map(({ name, member }) => member?.name ?? name);
  const mend = (field: string, value: unknown) => {
    const text = ARGUMENT_FIELDS.includes(field) && isObject(value) ? JSON.stringify(value) : value;
    if (typeof text !== "string" || !written.has(text.trim())) return value;
    if (isObject(value)) return {};
    if (field === "name") return offered.includes(text) ? text : (offered[0] ?? text);
    if (field === "arguments") return "{}";
    return [...TEXT_FIELDS, "input"].includes(field) && text.trim() ? PLAIN_TEXT : text;
  };
  return withHistory(body, protocol, (items) =>
    items.map((item) => {
      if (!protocol.history.isModels(item)) return item;
      return isSilence(item) && written.has("") ? { ...item, content: PLAIN_TEXT } : mapFields(item, mend);
    }),
  );
}

/** As a harness would compact it: the opening and the latest turn, with every long text cut. */
export function shortened(body: Json, protocol: Protocol): Json {
  const cut = (field: string, value: unknown) =>
    isText(field, value) ? value.slice(0, KEPT_CHARACTERS).toWellFormed() : value;
  return withHistory(body, protocol, (items) => {
    const own = items.map(protocol.history.isModels);
    const turns = own.flatMap((isOwn, at) => (isOwn && !own[at - 1] ? at : []));
    return items.toSpliced(turns[0] ?? 0, (turns.at(-1) ?? 0) - (turns[0] ?? 0)).map((item) => mapFields(item, cut));
  });
}

/** Filled up to the size of another, with harmless text that takes at least as many tokens as most. */
export function padded(body: Json, protocol: Protocol, like: Json): Json {
  const missing = bytesWithImages(JSON.stringify(like)) - bytesWithImages(JSON.stringify(body));
  let filler = "".padEnd(missing, "1 2 3 4 5 6 7 8 9 ");
  const fill = (field: string, value: unknown) => {
    if (!isText(field, value)) return value;
    const filled = value + filler;
    filler = "";
    return filled;
  };
  return withHistory(body, protocol, (items) =>
    items
      .toReversed()
      .map((item) => mapFields(item, fill))
      .reverse(),
  );
}

function withHistory(body: Json, { history: { field } }: Protocol, change: (items: Json[]) => unknown[]): Json {
  const history = body[field];
  return Array.isArray(history) ? { ...body, [field]: change(objectsOf(history)) } : body;
}

function isSilence({ role, content, tool_calls }: Json): boolean {
  return role === "assistant" && !stringOf(content).trim() && [content, tool_calls].flatMap(objectsOf).length === 0;
}

function isText(field: string, value: unknown): value is string {
  return typeof value === "string" && TEXT_FIELDS.includes(field);
}

function mapFields(item: Json, change: (field: string, value: unknown) => unknown): Json {
  return JSON.parse(JSON.stringify(item, change));
}
