import { writeFile } from "node:fs/promises";
import { PassThrough, type Readable, type Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { extract, pack } from "tar-stream";
import { MAX_WORKSPACE_BYTES } from "../../catalog/tasks/limits.ts";
import type { Redactor } from "../../gateway/record/redactor.ts";
import { EMPTY_ARCHIVE } from "../../guest/protocol.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";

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

/** The same tar archive, without granted values in its files or their names. */
function redactArchive(archive: Readable, redactor: Redactor): Readable {
  if (redactor.isIdle) return archive;
  const [entries, packed, output] = [extract(), pack(), new PassThrough()];
  const copy = async () => {
    for await (const entry of entries) {
      const header = redactor.data({ ...entry.header, mtime: undefined });
      const target = packed.entry({ ...header, mtime: entry.header.mtime });
      if (header.type === "file") await pipeline(entry, redactor.bytes(), target as unknown as Writable);
      else entry.resume();
    }
    packed.finalize();
  };
  const flows = [pipeline(archive, entries as unknown as Writable), copy(), pipeline(packed, output)];
  Promise.all(flows).catch((error) => output.destroy(error));
  return output.once("close", () => archive.destroy());
}
