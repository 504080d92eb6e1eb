import * as z from "zod";
import { didYouMean } from "../../../support/suggest.ts";

/** What a mapping may refer to: the keys of the payload, the payload itself, and the prompt that other harnesses get. */
const NAMES = [
  "input",
  "prompt",
  "context",
  "allowed_tools",
  "disallowed_tools",
  "budget",
  "run_id",
  "scenario_id",
  "payload",
];

/** `$$`, `$a.b` or `${a.b}`. */
const REFERENCE = /\$\$|\$([A-Za-z_]\w*(?:\.\w+)*)|\$\{([^{}]+)\}/g;

/** Any value, in whose texts `$input` or `$context.user` stands for that part of the task. */
export const mappingField = z.json().superRefine((mapping, context) => {
  for (const name of namesIn(mapping).filter((name) => !NAMES.includes(name))) {
    context.addIssue(`there is no $${name}. Write $$ for a dollar sign. ${didYouMean(name, NAMES)}`);
  }
});

export function namesIn(mapping: unknown): string[] {
  const names: string[] = [];
  fillMapping(mapping, (path) => names.push(path.replace(/\..*/s, "")));
  return names;
}

/** A text that is one reference takes the type of its value. Values are never searched for references themselves. */
export function fillMapping(mapping: unknown, lookUp: (path: string) => unknown): unknown {
  if (Array.isArray(mapping)) return mapping.map((item) => fillMapping(item, lookUp));
  if (typeof mapping === "object" && mapping !== null) {
    return Object.fromEntries(Object.entries(mapping).map(([key, value]) => [key, fillMapping(value, lookUp)]));
  }
  if (typeof mapping !== "string") return mapping;
  const fill = (_reference?: string, bare?: string, braced?: string) => {
    const path = bare ?? braced;
    return path === undefined ? "$" : lookUp(path);
  };
  const [first] = mapping.matchAll(REFERENCE);
  if (first?.[0] === mapping) return fill(...first);
  return mapping.replace(REFERENCE, (...match) => asText(fill(match[0], match[1], match[2])));
}

/** Follows a path such as `messages.-1.content`. Undefined if it leads nowhere. */
export function valueAt(data: unknown, path: string): unknown {
  return path.split(".").reduce((value: unknown, key) => {
    if (Array.isArray(value)) return /^-?\d+$/.test(key) ? value.at(Number(key)) : undefined;
    return typeof value === "object" && value !== null && Object.hasOwn(value, key)
      ? Reflect.get(value, key)
      : undefined;
  }, data);
}

export function asText(value: unknown): string {
  return typeof value === "string" ? value : (JSON.stringify(value) ?? "");
}
