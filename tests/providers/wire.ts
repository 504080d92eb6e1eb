/** The small parts of which replies are made. */
import { createCipheriv, createDecipheriv, randomBytes, randomInt } from "node:crypto";
import { type Json, objectOf, parseJson } from "../../src/support/json.ts";

export const HEX = "0123456789abcdef";
export const LOWER_CASE = "0123456789abcdefghijklmnopqrstuvwxyz";
const LETTERS_AND_DIGITS = `${LOWER_CASE}ABCDEFGHIJKLMNOPQRSTUVWXYZ`;

export function randomText(length: number, alphabet = LETTERS_AND_DIGITS): string {
  return Array.from({ length }, () => alphabet[randomInt(alphabet.length)]).join("");
}

export function now(): number {
  return Math.floor(Date.now() / 1000);
}

export function pieces(text: string): string[] {
  return text.match(/.{1,12}/gsu) ?? [];
}

export function dataEvent(value: unknown): string {
  return `data: ${JSON.stringify(value)}\n\n`;
}

export function namedEvent(value: Json): string {
  return `event: ${value.type}\n${dataEvent(value)}`;
}

export function parseArguments(text: unknown): Json {
  return objectOf(typeof text === "string" ? parseJson(text) : text);
}

/** Not a secret. It is fixed so that a signature outlives the server that gave it, as a real one does. */
const KEY = Buffer.alloc(32, "stand-in");
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** An opaque signature that holds `facts`. `prefix` is whole groups of four characters. */
export function seal(prefix: string, facts: Json, encoding: "base64" | "base64url" = "base64"): string {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv("aes-256-gcm", KEY, nonce).setAAD(Buffer.from(prefix));
  const data = Buffer.concat([cipher.update(JSON.stringify(facts)), cipher.final()]);
  return prefix + Buffer.concat([nonce, cipher.getAuthTag(), data]).toString(encoding);
}

/** Nothing if the signature was changed, or is another provider's. */
export function unseal(prefix: string, signature: unknown): Json | undefined {
  if (typeof signature !== "string" || !signature.startsWith(prefix)) return undefined;
  const bytes = Buffer.from(signature.slice(prefix.length), "base64");
  try {
    const decipher = createDecipheriv("aes-256-gcm", KEY, bytes.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
    decipher.setAAD(Buffer.from(prefix)).setAuthTag(bytes.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
    const data = bytes.subarray(NONCE_BYTES + TAG_BYTES);
    return JSON.parse(Buffer.concat([decipher.update(data), decipher.final()]).toString());
  } catch {
    return undefined;
  }
}
