/** The texts of an entry in which a secret can stand: its address, its headers and its params. */
import { isObject, type Json } from "../../support/json.ts";

export interface Access {
  base_url: string;
  headers?: Record<string, string | null>;
  params: Json;
}

export interface EntryText {
  place: "path" | "query" | "headers" | "params";
  /** The keys that lead to it in the entry. */
  keys: (string | number)[];
  /** That of its header, query parameter or nearest field. */
  name: string;
  text: string;
}

/** Undefined leaves the text out, with its name. */
export type Change = (found: EntryText) => string | undefined;

/** A number of fewer digits is a setting, such as the id of a model's last token. */
const SMALLEST_KEY = 1e7;

/** What is not changed stays as it was written, to the letter. */
export function mapTexts<Entry extends Access>(entry: Entry, change: Change): Entry {
  const { base_url, headers = {}, params } = entry;
  const changed = mapValue(headers, change, "headers", ["headers"]) as NonNullable<Access["headers"]>;
  return {
    ...entry,
    base_url: mapAddress(base_url, change),
    headers: Object.keys(changed).length > 0 ? changed : undefined,
    params: mapValue(params, change, "params", ["params"]),
  };
}

export function textsOf(entry: Access): EntryText[] {
  const texts: EntryText[] = [];
  mapTexts(entry, (found) => void texts.push(found));
  return texts;
}

export function mapAddress(address: string, change: Change): string {
  const [, origin, path = "", query, fragment] =
    /^([^/]*\/*[^/?#]*)([^?#]*)(?:\?([^#]*))?(?:#(.*))?$/s.exec(address) ?? [];
  const mapped = (place: EntryText["place"], name: string, written: string) => {
    const text = decoded(written);
    const changed = change({ place, keys: ["base_url"], name: decoded(name), text });
    if (changed === text) return written;
    return changed && encodeURIComponent(changed).replace(/^%5B(\w+)%5D$/, "[$1]");
  };
  const pairs = query?.split("&").flatMap((pair) => {
    const start = pair.indexOf("=") + 1;
    const value = mapped("query", pair.slice(0, Math.max(0, start - 1)), pair.slice(start));
    return value === undefined ? [] : pair.slice(0, start) + value;
  });
  const segments = path.split("/").flatMap((segment) => mapped("path", "", segment) ?? []);
  const end = fragment === undefined ? "" : `#${mapped("query", "", fragment) ?? ""}`;
  return `${origin}${segments.join("/")}${pairs?.length ? `?${pairs.join("&")}` : ""}${end}`;
}

function mapValue(value: unknown, change: Change, place: EntryText["place"], keys: EntryText["keys"]): unknown {
  const inner = (item: unknown, key: string | number) => mapValue(item, change, place, [...keys, key]);
  if (Array.isArray(value)) return value.map(inner).filter((item) => item !== undefined);
  if (isObject(value)) {
    const fields = Object.entries(value).map(([key, item]) => [key, inner(item, key)]);
    return Object.fromEntries(fields.filter(([, item]) => item !== undefined));
  }
  if (typeof value !== "string" && !(typeof value === "number" && value >= SMALLEST_KEY)) return value;
  const [name, text] = [keys.findLast((key) => typeof key === "string") ?? "", String(value)];
  const changed = change({ place, keys, name, text });
  return changed === text ? value : changed;
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
