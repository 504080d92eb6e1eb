import * as z from "zod";
import { isLoopback } from "../access/host-pattern.ts";
import { numberAsText, variableNameField } from "../yaml/fields.ts";
import type { KeyPath } from "../yaml/yaml-file.ts";
import { filled, hostValue, logsIn, variablesOf } from "./credentials.ts";
import { type Access, textsOf } from "./entry-texts.ts";
import { withoutKeys } from "./key-shapes.ts";

const HEADER_VALUE = /^[ -~\t]*$/;
const OWN_HEADERS =
  /^(host|connection|keep-alive|upgrade|expect|te|(content|transfer|accept)-encoding|content-length)$/i;

const headersField = z.record(
  z
    .string()
    .regex(/^[\w!#$%&'*+.^`|~-]+$/, "is no header's name. Write `name: value`, with a space after the colon")
    .refine((name) => !OWN_HEADERS.test(name), "is set for each request. Remove it"),
  z
    .union([z.string(), numberAsText, z.boolean()], "expected text, or null to remove the header")
    .transform((value) => String(value).trim())
    .refine((value) => HEADER_VALUE.test(value), "must be one line of ASCII")
    .nullable(),
);

/** The fields of an entry that say where its provider is, and how to be let in. */
export const accessFields = {
  base_url: z
    .url({ protocol: /^https?$/, error: "expected an address such as http://localhost:8000/v1" })
    .regex(/^(?![^/]*\/\/[^/]*@)/, "must not hold a password. Use api_key_env or headers")
    .regex(/^(?![^?]*\$\{?[A-Z_]{2})/, "takes a variable only in its query. Write the rest out")
    .regex(/(?<!\/(chat\/completions|responses|messages)\/?)$/, "is a whole endpoint. Keep only its base, such as /v1"),
  api_key_env: variableNameField
    .refine(
      (name) => name === name.toUpperCase() || withoutKeys(name) === name || hostValue(name),
      "looks like a key. Give the name of the variable that holds it",
    )
    .optional(),
  headers: headersField.optional(),
  cloud: z.enum(["azure", "bedrock", "vertex"]).optional(),
};

type Entry = Access & z.output<z.ZodObject<typeof accessFields>> & { api: string };

interface AccessProblem {
  keys: KeyPath;
  message: string;
}

/** What is wrong with an entry that is about to be called, on this host. */
export function* accessProblemsOf(entry: Entry): Iterable<AccessProblem> {
  for (const { variable, keys } of variablesOf(entry)) {
    if (hostValue(variable)) continue;
    const otherwise =
      keys[0] === "api_key_env"
        ? "remove this line if the server needs no key"
        : "write $$ for the $ if this is meant as plain text";
    yield { keys, message: `${variable} is not set. Export it, or ${otherwise}.` };
  }
  for (const { keys } of textsOf(entry).filter(
    (found) => found.place === "headers" && !HEADER_VALUE.test(filled(found)),
  ))
    yield { keys, message: "its variable must hold one line of ASCII. Export it again." };
  // `{ api_key:VALUE }` is a name without a value, and names are stored.
  for (const name of Object.keys(entry.params).filter((name) => name.includes(":") && withoutKeys(name) !== name))
    yield { keys: ["params", name], message: "needs a space after the colon." };
  if (entry.cloud) yield* cloudProblemsOf(entry);
}

function* cloudProblemsOf(entry: Entry): Iterable<AccessProblem> {
  const { api, base_url, cloud } = entry;
  const { protocol, hostname, pathname } = new URL(base_url);
  const keys = ["base_url"];
  if (logsIn(entry) && protocol === "http:" && !isLoopback(hostname))
    yield { keys, message: "would send the cloud's credentials unencrypted. Use https." };
  if (api === "gemini" && cloud !== "vertex")
    yield { keys: ["cloud"], message: "only vertex serves gemini. Remove it." };
  if (cloud === "bedrock" && logsIn(entry) && !awsRegionOf(base_url))
    yield { keys, message: "names no region. Export AWS_REGION, or use https://bedrock-runtime.REGION.amazonaws.com." };
  if (cloud === "vertex" && !api.startsWith("openai") && !/\/publishers\/[^/]+\/*$/.test(pathname)) {
    const publisher = api === "gemini" ? "google" : api;
    yield { keys, message: `on Vertex, end it in /v1/projects/PROJECT/locations/LOCATION/publishers/${publisher}.` };
  }
}

export function awsRegionOf(address: string): string | undefined {
  const named = /bedrock-[a-z-]+\.([a-z]+(?:-[a-z]+)+-\d+)\./.exec(new URL(address).hostname)?.[1];
  return named ?? hostValue("AWS_REGION") ?? hostValue("AWS_DEFAULT_REGION");
}
