/** Changes to a request that a provider's refusal suggests. Each is kept only if trying it shows that it helps. */
import { isDeepStrictEqual } from "node:util";
import { isObject, type Json, objectOf } from "../../support/json.ts";
import type { Prompt } from "../protocols/conversation.ts";
import type { Protocol } from "../protocols/protocol.ts";

export interface Concession {
  /** The same for the same change. */
  name: string;
  /** What the model no longer gets, if anything. */
  loses?: string;
  apply(body: Json): Json;
}

/** From a request down to a field, with `EACH` for the items of a list. */
type Path = string[];

const EACH = "*";
/** Without these a part or a schema would mean something else, rather than less. */
const STRUCTURE = /^(type|properties|items|required|description|enum|(any|one|all)Of|\$ref|\$defs|definitions|model)$/;
const THOUGHT = /reason|think|thought|signature|encrypted|extra_content/i;
const MAX_PATHS = 200;

/**
 * The protocol's remedies, and then leaving out each field that the refusal names, in the order that it names them. No
 * field is left out that the conversation, its tools or the form of the reply depend on, or that `imposed` holds.
 */
export function* concessionsFor(refusal: string, body: Json, protocol: Protocol, imposed: Json): Iterable<Concession> {
  for (const { words, loses, apply } of protocol.remedies) {
    const found = words.exec(refusal);
    if (found) yield { name: `${words} ${found.slice(1)}`, loses, apply: (request) => apply(request, found) };
  }

  const byKey = Map.groupBy(pathsIn(body), (path) => path.at(-1) ?? "");
  const named = [...byKey].map(([key, paths]) => ({ key, paths, at: refusal.search(patternOf(key)) }));
  const gist = gistOf(body, protocol);
  const isOptional = (path: Path) =>
    path.at(-2) !== "properties" &&
    !holds(imposed, path) &&
    isDeepStrictEqual(gistOf(objectOf(without(body, path)), protocol), gist);
  // An error names a field's place before the field, as in `reasoning.effort` or `system.0.cache_control.scope`.
  const isPlaced = (path: Path) => !path.includes(EACH) || named.some(({ key, at }) => at >= 0 && key === path.at(-2));
  const depthOf = (paths: Path[]) => Number(paths.some((path) => path.length > 1 && isPlaced(path)));
  const candidates = named.filter(({ key, at }) => at >= 0 && !STRUCTURE.test(key));
  for (const { key, paths } of candidates.sort((a, b) => depthOf(b.paths) - depthOf(a.paths) || a.at - b.at)) {
    const optional = paths.slice(0, MAX_PATHS).filter(isOptional);
    if (optional.length === 0) continue;
    const apply = (request: Json) => objectOf(optional.reduce<unknown>(without, request));
    const isInHistory = optional.some(([field]) => field === protocol.history.field);
    const matters =
      THOUGHT.test(key) || !isDeepStrictEqual(settingsOf(apply(body), protocol), settingsOf(body, protocol));
    const kind = matters ? (isInHistory ? "reasoning" : "setting") : "field";
    yield { name: optional.join(" "), loses: `${kind} ${key}, which the provider refused`, apply };
  }
}

function settingsOf(body: Json, protocol: Protocol): Partial<Prompt> {
  return { ...protocol.readRequest(body), messages: [], tools: [], unread: [], streamUsage: false };
}

/** Errors write `top_p` for `topP`, and "stop sequences" for `stop_sequences`. */
function patternOf(key: string): RegExp {
  const words = key.slice(0, 100).split(/_|(?<=[a-z])(?=[A-Z])/);
  return new RegExp(`(?<!\\w)${words.map((word) => RegExp.escape(word)).join("[_. ]?")}(?!\\w)`, "i");
}

function gistOf(body: Json, protocol: Protocol) {
  const { messages, continues, tools, output, stream } = protocol.readRequest(body);
  const said = messages.map(({ role, parts }) => [role, parts.filter(({ type }) => type !== "reasoning")]);
  const offered = tools.map(({ name, parameters }) => [name, Object.keys(objectOf(parameters.properties))]);
  return { said, continues, offered, schema: output && (output.schema ?? {}), stream };
}

function pathsIn(body: Json): Path[] {
  const found = new Map<string, Path>();
  const visit = (value: unknown, path: Path) => {
    if (Array.isArray(value)) for (const item of value) visit(item, [...path, EACH]);
    for (const [key, inner] of Object.entries(objectOf(value))) {
      if (inner === undefined) continue;
      found.set(JSON.stringify([...path, key]), [...path, key]);
      visit(inner, [...path, key]);
    }
  };
  visit(body, []);
  return [...found.values()];
}

function holds(value: unknown, path: Path): boolean {
  return path.reduce((outer, key) => objectOf(outer)[key], value) !== undefined;
}

/** A setting goes with its last field, since providers refuse an empty one. */
function without(value: unknown, [key, ...rest]: Path): unknown {
  if (key === EACH && Array.isArray(value)) return value.map((item) => without(item, rest) ?? {});
  if (key === undefined || !isObject(value) || !Object.hasOwn(value, key)) return value;
  const { [key]: inner, ...others } = value;
  const left = rest.length > 0 ? without(inner, rest) : undefined;
  if (left !== undefined) return { ...value, [key]: left };
  return Object.values(others).some((each) => each !== undefined) ? others : undefined;
}
