import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { type Pack, pack } from "tar-stream";
import { contentOf, type FileEntry } from "../catalog/files/files.ts";
import { streamHostFile } from "../catalog/files/host-file.ts";
import type { Report } from "../guest/listing.ts";

/** Smaller files are read in one call, which costs far less than a stream each. */
const STREAM_FROM_BYTES = 2 ** 20;

/** The files as a guest reads and reports them. `mtime` is in seconds since 1970. */
export async function* asReports(files: readonly FileEntry[], mtime: number): AsyncGenerator<Buffer> {
  const line = (report: Report) => Buffer.from(`${JSON.stringify(report)}\n`);
  for (const file of files) {
    if (file.type === "directory" || file.type === "link") yield line(file);
    else if (file.type === "file" && file.size >= STREAM_FROM_BYTES) {
      yield line({ type: "file", path: file.path, mode: file.mode, size: file.size, mtime });
      yield* streamHostFile(file);
    } else {
      const bytes = contentOf(file);
      yield line({ type: "file", path: file.path, mode: file.mode, size: bytes.length, mtime });
      yield bytes;
    }
  }
}

/** A tar stream of the files. Without `mtime` they are dated now. */
export function packFiles(files: readonly FileEntry[], mtime = new Date()): Readable {
  const archive = pack();
  const fill = async () => {
    for (const file of files) await addFile(archive, file, mtime);
    archive.finalize();
  };
  fill().catch((error) => archive.destroy(error));
  return Readable.from(archive as AsyncIterable<Buffer>, { objectMode: false });
}

function addFile(archive: Pack, file: FileEntry, mtime: Date): Promise<void> {
  const header = { name: file.path.replace(/^\//, ""), mtime };
  if (file.type === "file" && file.size >= STREAM_FROM_BYTES) {
    const entry = archive.entry({ ...header, mode: file.mode, size: file.size });
    return pipeline(streamHostFile(file), entry as unknown as NodeJS.WritableStream);
  }
  return new Promise((resolve, reject) => {
    const done = (error?: Error | null) => (error ? reject(error) : resolve());
    if (file.type === "link") archive.entry({ ...header, type: "symlink", linkname: file.target }, done);
    else if (file.type === "directory") archive.entry({ ...header, type: "directory", mode: file.mode }, done);
    else archive.entry({ ...header, mode: file.mode }, contentOf(file), done);
  });
}
