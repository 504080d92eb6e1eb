/** How a request's address and body become one body, as other protocols have it, and are parted again. */
import { isObject, type Json, objectOf, objectsOf } from "../../../support/json.ts";
import { below, type Settings } from "../protocol.ts";

const ENDPOINT = /^(?:\/v1\w+)?\/models\/(.+):(generateContent|streamGenerateContent|countTokens)$/;
/** Their keys are the user's own. */
const FREE_FORM = /^(args|response|labels|partMetadata|parameters|\w+Schema)$/;
/** Any other field of an entry's `params` is a setting of `generationConfig`. */
const OUTER_FIELDS = [
  ...["contents", "systemInstruction", "tools", "toolConfig", "generationConfig"],
  ...["safetySettings", "cachedContent", "serviceTier", "labels", "store"],
];

export function route(path: string, query: string): "call" | "count" | undefined {
  const [, , method] = ENDPOINT.exec(path) ?? [];
  if (method === "streamGenerateContent") return new URLSearchParams(query).get("alt") === "sse" ? "call" : undefined;
  return method === "countTokens" ? "count" : method ? "call" : undefined;
}

export function fromWire(given: Json, path: string): Json {
  const [, model, method] = ENDPOINT.exec(path) ?? [];
  spellInCamelCase(given);
  const body = objectOf(given.generateContentRequest ?? given);
  // One kind in each, so that a hosted tool can be taken out alone.
  const tools = objectsOf([body.tools].flat()).flatMap((tool) =>
    Object.entries(tool).map(([kind, value]) => ({ [kind]: value })),
  );
  const contents = objectsOf([body.contents].flat()).map((item) => ({
    ...item,
    parts: objectsOf([item.parts].flat()),
  }));
  return { ...body, contents, ...(tools.length > 0 && { tools }), model, stream: method === "streamGenerateContent" };
}

export function toWire({ model: _, stream: __, ...body }: Json): Json {
  const { outer = [], inner = [] } = Object.groupBy(Object.entries(body), ([field]) =>
    OUTER_FIELDS.includes(camelCase(field)) ? "outer" : "inner",
  );
  const generationConfig = { ...objectOf(body.generationConfig), ...Object.fromEntries(inner) };
  return { ...Object.fromEntries(outer), generationConfig };
}

export function address({ base_url, model }: Settings, { stream }: Json): URL {
  const name = encodeURIComponent(model.replace(/^models\//, ""));
  const path = `/models/${name}:${stream ? "streamGenerateContent" : "generateContent"}`;
  // Google's clients add the version themselves, so its users write a base URL with or without it.
  const url = below(base_url, /\/v1\w*(\/|$)/.test(new URL(base_url).pathname) ? path : `/v1beta${path}`);
  if (stream) url.searchParams.set("alt", "sse");
  return url;
}

export function camelCase(name: string): string {
  return name.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase());
}

/** The provider takes `inline_data` for `inlineData`, so a rule about the one must see the other. It changes `value`. */
function spellInCamelCase(value: unknown): void {
  if (Array.isArray(value)) value.forEach(spellInCamelCase);
  if (!isObject(value)) return;
  for (const [given, inner] of Object.entries(value)) {
    const key = given.includes("_") ? camelCase(given) : given;
    if (key !== given) {
      delete value[given];
      value[key] = inner;
    }
    if (typeof inner === "object" && !FREE_FORM.test(key)) spellInCamelCase(inner);
  }
}
