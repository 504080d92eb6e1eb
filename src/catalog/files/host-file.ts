import { createHash } from "node:crypto";
import { createReadStream, readFileSync } from "node:fs";
import { digestOfBytes, finishDigest } from "../../support/digest.ts";
import { messageOf, UnitError } from "../../support/errors.ts";
import { asInputError } from "../problems.ts";

/** A file that stays on disk until it is needed, perhaps days after it was fingerprinted. */
export interface HostFile {
  source: string;
  size: number;
  /** Shared by every copy of the entry. Each later read must give the content of the first. */
  firstRead: { digest?: string };
}

export function readHostFile(file: HostFile): Buffer {
  try {
    const content = readFileSync(file.source);
    requireUnchanged(file, digestOfBytes(content));
    return content;
  } catch (error) {
    throw failureOf(file, error);
  }
}

export function digestOfHostFile(file: HostFile): string {
  if (!file.firstRead.digest) readHostFile(file);
  return file.firstRead.digest as string;
}

/** Fails, rather than ends, if the file has changed. */
export async function* streamHostFile(file: HostFile): AsyncGenerator<Buffer> {
  const sha256 = createHash("sha256");
  let bytes = 0;
  try {
    for await (const chunk of createReadStream(file.source)) {
      bytes += chunk.length;
      if (bytes > file.size) throw new Error("it has grown");
      sha256.update(chunk);
      yield chunk;
    }
    requireUnchanged(file, finishDigest(sha256));
  } catch (error) {
    throw failureOf(file, error);
  }
}

function requireUnchanged({ firstRead }: HostFile, digest: string): void {
  firstRead.digest ??= digest;
  if (firstRead.digest !== digest) throw new Error("its content differs");
}

function failureOf({ source, firstRead }: HostFile, error: unknown): unknown {
  if (!firstRead.digest) return asInputError(error);
  return new UnitError(
    "runner",
    `${source}: has changed since the run started (${messageOf(error)}). Undo the change and resume, or start a new run.`,
  );
}
