import type { Readable, Writable } from "node:stream";
import { PassThrough } from "node:stream";
import { pipeline } from "node:stream/promises";
import { extract, pack } from "tar-stream";
import type { Redactor } from "../../gateway/redactor.ts";

/** The same tar archive, without granted values in its files or their names. */
export function redactArchive(archive: Readable, redactor: Redactor): Readable {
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
