import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { UnitError } from "../../support/errors.ts";
import type { SourceEntry, WorkspaceSource } from "./workspace.ts";

// Read here and not by tar-stream, which must stream every byte: this skips from header to header.

const BLOCK = 512;
const WINDOW_BYTES = 32 * 2 ** 10;
const MAX_EXTENSION_BYTES = 2 ** 20;
const TYPES: Record<string, SourceEntry["type"]> = {
  "\0": "file",
  0: "file",
  1: "hard link",
  2: "link",
  5: "directory",
};

/** A folder as a ustar, GNU or pax archive. */
export class TarSource implements WorkspaceSource {
  readonly #path: string;
  #descriptor?: number;

  constructor(path: string) {
    this.#path = path;
  }

  entries(): Iterable<SourceEntry> {
    this.#descriptor ??= openSync(this.#path, "r");
    return tarEntries(this.#descriptor);
  }

  [Symbol.dispose](): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
  }
}

function* tarEntries(descriptor: number): Generator<SourceEntry> {
  const archiveSize = fstatSync(descriptor).size;
  const read = windowedReader(descriptor, archiveSize);
  let extended: Record<string, string> = {};
  for (let position = 0; ; ) {
    const header = read(position, BLOCK);
    // Without its two closing blocks it was cut short, and the files that it lost would look deleted.
    if (isBlank(header) && isBlank(read(position + BLOCK, BLOCK))) return;
    const flag = String.fromCharCode(header[156] ?? 0);
    const isExtension = "LKxg".includes(flag);
    const size = !isExtension && extended.size ? Number(extended.size) : numberAt(header, 124, 12);
    const offset = position + BLOCK;
    const limit = Math.min(archiveSize - offset, isExtension ? MAX_EXTENSION_BYTES : Infinity);
    if (!hasValidChecksum(header) || !Number.isInteger(size) || size < 0 || size > limit) throw damaged(position);
    position = offset + Math.ceil(size / BLOCK) * BLOCK;

    if (flag === "L") extended.path = textAt(read(offset, size), 0, size);
    else if (flag === "K") extended.linkpath = textAt(read(offset, size), 0, size);
    else if (flag === "x") Object.assign(extended, paxRecords(read(offset, size)));
    if (isExtension) continue;
    yield {
      path: extended.path ?? nameOf(header),
      type: TYPES[flag] ?? "other",
      target: extended.linkpath ?? textAt(header, 157, 100),
      mode: numberAt(header, 100, 8),
      mtime: numberAt(header, 136, 12),
      size,
      read: (start, length) => readAt(descriptor, offset + start, length),
    };
    extended = {};
  }
}

function readAt(descriptor: number, position: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  if (readSync(descriptor, bytes, 0, length, position) < length) throw damaged(position);
  return bytes;
}

/** The headers of small files lie close together, so one read serves many. */
function windowedReader(descriptor: number, archiveSize: number) {
  let window: Buffer = Buffer.alloc(0);
  let start = 0;
  return (position: number, length: number) => {
    if (position + length > start + window.length) {
      window = readAt(descriptor, position, Math.max(length, Math.min(WINDOW_BYTES, archiveSize - position)));
      start = position;
    }
    return window.subarray(position - start, position - start + length);
  };
}

function damaged(position: number): UnitError {
  return new UnitError("grader", `The saved workspace is damaged at byte ${position}.`);
}

function isBlank(block: Buffer): boolean {
  return block.every((byte) => byte === 0);
}

function nameOf(header: Buffer): string {
  const prefix = header.toString("latin1", 257, 263) === "ustar\0" && textAt(header, 345, 155);
  return `${prefix ? `${prefix}/` : ""}${textAt(header, 0, 100)}`;
}

function textAt(bytes: Buffer, start: number, length: number): string {
  let end = start;
  while (end < start + length && bytes[end] !== 0) end++;
  return bytes.toString("utf8", start, end);
}

/** Octal, or base 256 if the top bit is set. */
function numberAt(header: Buffer, start: number, length: number): number {
  if ((header[start] ?? 0) & 0x80) return header.readUIntBE(start + length - 6, 6);
  return Number.parseInt(textAt(header, start, length), 8) || 0;
}

function hasValidChecksum(header: Buffer): boolean {
  let sum = 0;
  for (let index = 0; index < BLOCK; index++) sum += index >= 148 && index < 156 ? 0x20 : (header[index] ?? 0);
  return sum === numberAt(header, 148, 8);
}

/** Each record is `LENGTH key=value\n`. */
function paxRecords(bytes: Buffer): Record<string, string> {
  const records: Record<string, string> = {};
  for (let start = 0; start < bytes.length; ) {
    const length = Number.parseInt(bytes.toString("latin1", start, start + 12), 10);
    if (!(length > 0)) break;
    const [, key, value] =
      /^\d+ (path|linkpath|size)=(.*)\n$/s.exec(bytes.toString("utf8", start, start + length)) ?? [];
    if (key && value) records[key] = value;
    start += length;
  }
  return records;
}
