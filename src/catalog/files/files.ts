import { lstatSync, readdirSync, readlinkSync } from "node:fs";
import { join, relative, sep } from "node:path";
import { digestOf, digestOfBytes } from "../../support/digest.ts";
import { InputError } from "../../support/errors.ts";
import { digestOfHostFile, type HostFile, readHostFile } from "./host-file.ts";
import { encodingOf } from "./text-file.ts";

/** A file on its way into a sandbox or a build. `path` is relative and uses forward slashes. */
export type FileEntry = { path: string } & (
  | ({ type: "file"; mode: number } & HostFile)
  | { type: "inline"; mode: number; content: string | Uint8Array }
  | { type: "directory"; mode: number }
  | { type: "link"; target: string }
);

const MAX_FILES = 500_000;
const MAX_FILE_BYTES = 2 ** 31 - 1;
/** A larger one was written by no editor, and is sent as it is. */
const MAX_SCRIPT_BYTES = 64 * 2 ** 20;

/** Everything under `folder`, sorted; nothing if it is absent. Links stay links, so none can read a host file. */
export function listFiles(folder: string, include: (path: string) => boolean = () => true): FileEntry[] {
  const root = lstatSync(folder, { throwIfNoEntry: false });
  if (!root) return [];
  if (!root.isDirectory())
    throw new InputError(`${folder}: expected a folder, not a link or a file. Copy the files here.`);

  const entries: FileEntry[] = [];
  const visit = (parent: string) => {
    for (const name of readdirSync(join(folder, parent)).sort()) {
      const path = parent ? `${parent}/${name}` : name;
      if (!include(path)) continue;
      const entry = describeFile(join(folder, path), path);
      if (entries.push(entry) > MAX_FILES) {
        throw new InputError(`${folder}: holds more than ${MAX_FILES} files. Put them in an image instead.`);
      }
      if (entry.type === "directory") visit(path);
    }
  };
  visit("");
  return entries;
}

/** The first link on the way from `root` down to `path`. Through one, a task could take a folder of the host for its own. */
export function linkOnWay(root: string, path: string): string | undefined {
  let reached = root;
  for (const name of relative(root, path).split(sep)) {
    reached = join(reached, name);
    if (lstatSync(reached, { throwIfNoEntry: false })?.isSymbolicLink()) return reached;
  }
}

/** Leftovers of working on an agent, and the files where its author keeps real keys. */
export function isLeftover(path: string): boolean {
  return /(^|\/)(\.git|\.venv|node_modules|__pycache__|\.DS_Store|\.env[^/]*)(\/|$)/.test(path);
}

export function describeFile(source: string, path: string): FileEntry {
  const stats = lstatSync(source);
  if (stats.isDirectory()) return { path, type: "directory", mode: 0o755 };
  if (stats.isSymbolicLink()) return { path, type: "link", target: readlinkSync(source) };
  if (!stats.isFile()) throw new InputError(`${source}: pipes, sockets and devices cannot be copied. Remove it.`);
  if (stats.size > MAX_FILE_BYTES) throw new InputError(`${source}: is over 2 GB. Put it in an image instead.`);
  // Only the execute bit is kept, as in git, so that a digest does not depend on the user's umask.
  return { path, type: "file", mode: stats.mode & 0o100 ? 0o755 : 0o644, source, size: stats.size, firstRead: {} };
}

export function inlineFile(path: string, content: string | Uint8Array, mode = 0o644): FileEntry {
  return { path, type: "inline", mode, content };
}

/** The same files, moved into `folder`, which is listed too. */
export function filesUnder(folder: string, files: readonly FileEntry[]): FileEntry[] {
  return [
    { path: folder, type: "directory", mode: 0o755 },
    ...files.map((file) => ({ ...file, path: `${folder}/${file.path}` })),
  ];
}

/** A shell script saved on Windows fails on its first line, so scripts lose their BOM and carriage returns. */
export function withUnixScripts(files: readonly FileEntry[]): FileEntry[] {
  return files.map((file) => {
    if (file.type !== "file" || !/\.(sh|bash|py)$/i.test(file.path)) return file;
    if (file.size > MAX_SCRIPT_BYTES) return file;
    const bytes = contentOf(file);
    if (encodingOf(bytes) !== "utf-8" && /sh$/i.test(file.path)) {
      throw new InputError(`${file.source}: is UTF-16 text, which no shell reads. Save it with the UTF-8 encoding.`);
    }
    // An installer carries an archive after its first lines, and that must stay as it is.
    if (bytes.includes(0)) return file;
    const script = bytes
      .toString("latin1")
      .replace(/^\xef\xbb\xbf/, "")
      .replaceAll("\r\n", "\n");
    return inlineFile(file.path, Buffer.from(script, "latin1"), file.mode);
  });
}

export function contentOf(file: FileEntry & { type: "file" | "inline" }): Buffer {
  return file.type === "file" ? readHostFile(file) : Buffer.from(file.content);
}

/** Depends on paths, modes and content, never on where the files are kept. */
export function digestOfFiles(files: readonly FileEntry[]): string {
  return digestOf(
    files.map((file) => {
      if (file.type === "file") return [file.path, file.mode, digestOfHostFile(file)];
      return file.type === "inline" ? [file.path, file.mode, digestOfBytes(file.content)] : file;
    }),
  );
}
