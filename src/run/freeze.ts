import { writeFile } from "node:fs/promises";
import type { Sandbox } from "../sandbox/sandbox.ts";

export const MAX_WORKSPACE_BYTES = 4 * 2 ** 30;

const EMPTY_ARCHIVE = Buffer.alloc(1024);

/** Saves the workspace as a tar archive. One that is over the limit is saved as empty. */
export async function freezeWorkspace(
  sandbox: Sandbox,
  workspace: string,
  path: string,
): Promise<{ tooLarge: boolean }> {
  let bytes = 0;
  async function* withinLimit() {
    for await (const chunk of sandbox.archive(workspace)) {
      bytes += chunk.length;
      if (bytes > MAX_WORKSPACE_BYTES) return;
      yield chunk;
    }
  }
  await writeFile(path, withinLimit(), { flush: true });
  const tooLarge = bytes > MAX_WORKSPACE_BYTES;
  if (tooLarge) await writeFile(path, EMPTY_ARCHIVE, { flush: true });
  return { tooLarge };
}
