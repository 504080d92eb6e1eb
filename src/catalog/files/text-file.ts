import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { InputError } from "../../support/errors.ts";

export interface SizeLimit {
  megabytes: number;
  remedy: string;
}

/** What people write: YAML, TOML, Markdown and prompts. */
export const DEFINITION_LIMIT: SizeLimit = { megabytes: 8, remedy: "Keep large data in files of its own." };
/** What programs write: data sets, baselines and imported results. Node.js holds no text much longer. */
export const DATA_LIMIT: SizeLimit = { megabytes: 500, remedy: "Split it." };

export function requireSize(place: string, bytes: number, { megabytes, remedy }: SizeLimit): void {
  if (bytes > megabytes * 2 ** 20) throw new InputError(`${place}: is over ${megabytes} MB. ${remedy}`);
}

/** UTF-8 text, or UTF-16 with a BOM as PowerShell and Notepad save it. The BOM is left out. */
export function readText(path: string, limit = DEFINITION_LIMIT): string {
  const bytes = readWithin(path, limit);
  const notText = new InputError(`${path}: is not UTF-8 text. Save it with the UTF-8 encoding.`);
  let text: string;
  try {
    text = new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes);
  } catch {
    throw notText;
  }
  // UTF-32, and UTF-16 with no BOM, pass for text that is full of these.
  if (text.slice(0, 2).includes("\0")) throw notText;
  return text;
}

/** By its BOM. */
export function encodingOf(bytes: Uint8Array): "utf-8" | "utf-16le" | "utf-16be" {
  const mark = ((bytes[0] ?? 0) << 8) | (bytes[1] ?? 0);
  return mark === 0xfffe ? "utf-16le" : mark === 0xfeff ? "utf-16be" : "utf-8";
}

function readWithin(path: string, limit: SizeLimit): Buffer {
  using closing = new DisposableStack();
  const descriptor = closing.adopt(openSync(path, "r"), closeSync);
  const stats = fstatSync(descriptor);
  if (stats.isDirectory()) throw new InputError(`${path}: is a folder. Put a file there.`);
  requireSize(path, stats.size, limit);
  // A pipe, as a shell's <(…) gives, tells no size.
  const bytes = Buffer.allocUnsafe(stats.isFile() ? stats.size : limit.megabytes * 2 ** 20 + 1);
  let length = 0;
  for (let read = 1; read > 0; length += read) read = readSync(descriptor, bytes, length, bytes.length - length, null);
  requireSize(path, length, limit);
  return bytes.subarray(0, length);
}
