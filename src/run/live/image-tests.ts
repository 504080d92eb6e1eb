import { posix } from "node:path";
import type { Writable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { extract } from "tar-stream";
import { type FileEntry, inlineFile } from "../../catalog/files/files.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { UnitError } from "../../support/errors.ts";

const MAX_MEGABYTES = 256;

/** What the image has in the tests' folder. The host keeps it, since the agent could change any copy in the sandbox. */
export async function readImageTests(sandbox: Sandbox, folder: string): Promise<FileEntry[]> {
  async function* cappedArchive() {
    let bytes = 0;
    for await (const chunk of sandbox.archive(folder)) {
      bytes += chunk.length;
      if (bytes > MAX_MEGABYTES * 2 ** 20) {
        throw new UnitError(
          "image",
          `its image has over ${MAX_MEGABYTES} MB in ${folder}. Keep large files elsewhere.`,
        );
      }
      yield chunk;
    }
  }
  const entries = extract();
  const files = new Map<string, FileEntry>();
  const collect = async () => {
    for await (const entry of entries) {
      const { name, type, linkname, mode = 0o644 } = entry.header;
      const [path, content] = [posix.relative("/", `/${name}`), await buffer(entry)];
      const original = type === "link" && files.get(posix.relative("/", `/${linkname}`));
      if (original) files.set(path, { ...original, path });
      else if (type === "file") files.set(path, inlineFile(path, content, mode));
      else if (type === "symlink") files.set(path, { path, type: "link", target: linkname ?? "" });
      else if (type === "directory" && path) files.set(path, { path, type, mode });
    }
  };
  await Promise.all([pipeline(cappedArchive, entries as unknown as Writable), collect()]);
  return [...files.values()];
}
