/** Which parts of an entry are secret, and the entry without them. */
import type { Json } from "../../support/json.ts";
import { type Access, type EntryText, mapAddress, mapTexts, textsOf } from "./entry-texts.ts";
import { namesSecret, REDACTED, randomWordsIn, startsAsKey } from "./key-shapes.ts";

/** What this file needs of a model. A scripted one has no address, and so no secret. */
type Entry = { api: string } & Partial<Access & { api_key_env: string; cloud: keyof typeof CLOUD_SECRETS }>;

/** Shorter values are placeholders such as `EMPTY` or `ollama`, and replacing them would damage ordinary text. */
export const MIN_SECRET_LENGTH = 8;

export const KEY_HEADERS = ["authorization", "api-key", "x-api-key", "x-goog-api-key"];

/** The variables from which each cloud's library may take a secret. */
const CLOUD_SECRETS = {
  azure: ["AZURE_CLIENT_SECRET", "AZURE_CLIENT_CERTIFICATE_PASSWORD", "AZURE_PASSWORD", "IDENTITY_HEADER"],
  bedrock: ["AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_CONTAINER_AUTHORIZATION_TOKEN"],
  vertex: [],
};

/** `$NAME` at the start of a word, or `${NAME}` anywhere. With a second `$` it stands for itself. */
const VARIABLE = /(?:(?<![\w$])|(?=\$+\{))\$(\$?)(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})/g;
const WHOLE_VARIABLE = /^\$\$?([A-Z_][A-Z\d_]*|\{[A-Z_][A-Z\d_]*\})$/;
/** Such a name says what is asked for, and not who asks. */
const NAMES_A_CHOICE = /(^|[^a-z])(ids?|name|model|deployment|region|version|beta|config)$/i;
/** A model's own, such as `</s>`. */
const SPECIAL_TOKEN = /^(<.*>|\[[A-Z/_]+\])$/;

/** The key stays in the host's environment until a request needs it, so no model or record ever holds it. */
export function apiKeyOf({ api_key_env }: Entry): string | undefined {
  return api_key_env ? hostValue(api_key_env) : undefined;
}

export function hostValue(variable: string): string | undefined {
  return process.env[variable]?.trim() || undefined;
}

/** A prompt or a schema in `params` may well hold a `$`, so there only a whole value or a secret's field is read. */
function takesVariables({ place, name, text }: EntryText): boolean {
  if (place === "path") return false;
  return place !== "params" || namesSecret(name) || WHOLE_VARIABLE.test(text);
}

function substituted(found: EntryText, put: (variable: string, written: string) => string): string {
  if (!takesVariables(found)) return found.text;
  return found.text.replace(VARIABLE, (written, isEscaped, bare, braced) =>
    isEscaped ? written.slice(1) : put(bare ?? braced, written),
  );
}

function variablesIn(found: EntryText): string[] {
  const variables: string[] = [];
  substituted(found, (variable) => String(variables.push(variable)));
  return variables;
}

/** As the provider gets it. */
export function filled(found: EntryText): string {
  return substituted(found, (variable) => hostValue(variable) ?? "");
}

export function paramsOf(entry: Access): Json {
  return mapTexts(entry, filled).params;
}

/** Whether it is known to let the user in, so that changing it changes no reply. */
function isKey({ place, name, text }: EntryText): boolean {
  if (!text || place === "path" || (place === "params" && SPECIAL_TOKEN.test(text))) return false;
  // Azure Functions take their key as `code`.
  if (namesSecret(name) || startsAsKey(text) || (place === "query" && name === "code")) return true;
  return place !== "params" && !NAMES_A_CHOICE.test(name) && randomWordsIn(text).length > 0;
}

/** Whether it might be a secret. No name can be trusted to say, so this is true of all but plain settings. */
function isPrivate(found: EntryText): boolean {
  const { place, name } = found;
  const text = substituted(found, () => "");
  if (variablesIn(found).length > 0 && text.length < MIN_SECRET_LENGTH) return false;
  if (isKey(found) || randomWordsIn(text).length > 0) return true;
  return ["query", "headers"].includes(place) && text.length >= MIN_SECRET_LENGTH && !NAMES_A_CHOICE.test(name);
}

function shown(found: EntryText): string {
  return isPrivate(found) ? REDACTED : found.text;
}

function hasAccess<Given extends Entry>(entry: Given): entry is Given & Access {
  return entry.base_url !== undefined;
}

/** The only form of an entry that may be stored or printed. */
export function shownEntry<Given extends Entry>(entry: Given): Given {
  return hasAccess(entry) ? mapTexts(entry, shown) : entry;
}

export function shownAddress(address: string): string {
  return mapAddress(address, shown);
}

/** For digests only, since it may still be private. A variable that holds no known key counts by its name. */
export function keylessEntry<Given extends Entry>(entry: Given): Given {
  if (!hasAccess(entry)) return entry;
  return mapTexts(entry, (found) => (isKey(found) ? undefined : substituted(found, (_, written) => written)));
}

/** The variables that must be set, each with its place in the entry. */
export function variablesOf(entry: Entry): { variable: string; keys: EntryText["keys"] }[] {
  const named = hasAccess(entry) ? textsOf(entry) : [];
  return [
    ...(entry.api_key_env ? [{ variable: entry.api_key_env, keys: ["api_key_env"] }] : []),
    ...named.flatMap((found) => variablesIn(found).map((variable) => ({ variable, keys: found.keys }))),
  ];
}

/** Whether it is let in by the host's own credentials for its cloud, as it neither brings a key nor asks for none. */
export function logsIn({ cloud, api_key_env, headers = {}, base_url = "" }: Entry): boolean {
  const isSettled = Object.entries(headers).some(([name, value]) =>
    (value === null ? ["authorization"] : KEY_HEADERS).includes(name.toLowerCase()),
  );
  return cloud !== undefined && !api_key_env && !isSettled && !/[?&](api-)?key=/.test(base_url);
}

/** The variables that it names, and the ones that its cloud's library may read. */
export function secretVariablesOf(entry: Entry): string[] {
  const ofCloud = entry.cloud && logsIn(entry) ? CLOUD_SECRETS[entry.cloud] : [];
  return [...variablesOf(entry).map(({ variable }) => variable), ...ofCloud];
}

/** The values that no reply may repeat. */
export function secretsOf(entry: Entry): string[] {
  const written = (hasAccess(entry) ? textsOf(entry) : []).flatMap((found) => {
    const literal = substituted(found, () => " ");
    return [isKey(found) && variablesIn(found).length === 0 ? literal : [], randomWordsIn(literal)].flat();
  });
  const held = secretVariablesOf(entry).flatMap((variable) => hostValue(variable) ?? []);
  // A provider may quote a token without its `Bearer`.
  return [...held, ...written].map((secret) => secret.replace(/^(Bearer|Basic|Token) +/i, ""));
}

/** Those, and the ones that may be ordinary words, which only an error must not repeat. */
export function privateTextsOf(entry: Entry): string[] {
  return [...secretsOf(entry), ...(hasAccess(entry) ? textsOf(entry).filter(isPrivate).map(filled) : [])];
}
