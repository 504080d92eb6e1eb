import { hash } from "node:crypto";

/** A short content address. Equal data gives equal digests, whatever the order of its keys. */
export function digestOf(data: unknown): string {
  return digestOfBytes(JSON.stringify(data, withSortedKeys));
}

export function digestOfBytes(bytes: string | Uint8Array): string {
  return hash("sha256", bytes).slice(0, 16);
}

function withSortedKeys(_key: string, value: unknown): unknown {
  if (value === null || typeof value !== "object" || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}
