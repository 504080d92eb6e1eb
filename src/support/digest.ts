import { type Hash, hash } from "node:crypto";

const DIGEST_LENGTH = 16;

/** A short content address. Equal data gives equal digests, whatever the order of its keys. */
export function digestOf(data: unknown): string {
  return digestOfBytes(JSON.stringify(data, withSortedKeys));
}

export function digestOfBytes(bytes: string | Uint8Array): string {
  return hash("sha256", bytes).slice(0, DIGEST_LENGTH);
}

/** The same digest, of bytes that came in pieces. */
export function finishDigest(sha256: Hash): string {
  return sha256.digest("hex").slice(0, DIGEST_LENGTH);
}

function withSortedKeys(_key: string, value: unknown): unknown {
  if (value === null || typeof value !== "object" || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}
