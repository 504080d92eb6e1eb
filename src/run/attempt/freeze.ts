import { writeFile } from "node:fs/promises";
import { MAX_WORKSPACE_BYTES } from "../../catalog/task-limits.ts";
import type { Redactor } from "../../gateway/redactor.ts";
import { EMPTY_ARCHIVE } from "../../guest/protocol.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { redactArchive } from "./redact-archive.ts";

/** Saves the workspace as a tar archive. One that is over the limit is saved as empty, as is none. */
export async function freezeWorkspace(
  sandbox: Sandbox,
  workspace: string | undefined,
  path: string,
  redactor: Redactor,
): Promise<{ tooLarge: boolean }> {
  let bytes = 0;
  async function* withinLimit() {
    for await (const chunk of workspace ? redactArchive(sandbox.archive(workspace), redactor) : [EMPTY_ARCHIVE]) {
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
