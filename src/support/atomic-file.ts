import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, readlinkSync } from "node:fs";
import { rename, rm, writeFile } from "node:fs/promises";
import { hostname } from "node:os";
import { digestOf } from "./digest.ts";
import { InputError, messageOf } from "./errors.ts";

/** A reader, even after a power cut, sees the whole file or none of it. */
export async function replaceFile(path: string, write: (temporaryPath: string) => Promise<unknown>): Promise<void> {
  const temporaryPath = `${path}.${writerName()}.tmp`;
  try {
    await write(temporaryPath);
    await rename(temporaryPath, path);
  } catch (error) {
    await rm(temporaryPath, { force: true });
    throw error;
  }
}

export function readJson<Data>(path: string): Data {
  const text = readFileSync(path, "utf8");
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new InputError(`${path}: is damaged (${messageOf(error)}). Restore it, or delete it to go on without it.`);
  }
}

export function writeJson(path: string, data: unknown): Promise<void> {
  return replaceFile(path, (temporaryPath) => writeFile(temporaryPath, `${toJson(data)}\n`, { flush: true }));
}

/** DuckDB refuses a whole file over one lone surrogate, which an agent can easily produce. */
export function toJson(data: unknown): string {
  return JSON.stringify(data).replace(/\\(?:\\|ud[89a-f][0-9a-f]{2})/g, (match) =>
    match === "\\\\" ? match : "\ufffd",
  );
}

const PID_NAMESPACE = "/proc/self/ns/pid";

/** Where a process id means the same process as it does here. */
const PLACE = digestOf([hostname(), existsSync(PID_NAMESPACE) && readlinkSync(PID_NAMESPACE)]).slice(0, 8);

/** A unique part of a file's name that tells which process writes it. */
export function writerName(): string {
  return `${PLACE}_${process.pid}_${randomUUID()}`;
}

/** False if it cannot be known, as for a file that another machine writes to a shared folder. */
export function isWriterDead(fileName: string): boolean {
  const pid = fileName.match(`${PLACE}_(\\d+)_`)?.[1];
  try {
    if (pid) process.kill(Number(pid), 0);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ESRCH";
  }
}
