import { readFileSync } from "node:fs";
import { rename, rm, writeFile } from "node:fs/promises";
import PQueue from "p-queue";
import { InputError, messageOf } from "./errors.ts";
import { writerName } from "./writer-name.ts";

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

/** A file waits as data, not as text, or a thousand units that end together would hold their trajectories three times. */
const writers = new PQueue({ concurrency: 32 });

export function writeJson(path: string, data: unknown): Promise<void> {
  return writers.add(() =>
    replaceFile(path, (temporaryPath) => writeFile(temporaryPath, `${toJson(data)}\n`, { flush: true })),
  );
}

/** DuckDB refuses a whole file over one lone surrogate, which an agent can easily produce. */
export function toJson(data: unknown): string {
  return JSON.stringify(data).replace(/\\(?:\\|ud[89a-f][0-9a-f]{2})/g, (match) =>
    match === "\\\\" ? match : "\ufffd",
  );
}
