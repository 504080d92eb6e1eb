export interface StoredFile {
  type: "file";
  mode: number;
  /** Seconds since 1970. */
  mtime: number;
  size: number;
  /** Where it is known without reading the file. */
  sha256?: string;
  read(start: number, length: number): Buffer;
}
export type Folder = { type: "directory"; mode: number; children: Map<string, Item> };
export type Item = StoredFile | Folder | { type: "link"; target: string };

/** As a sandbox reported it: untrusted. */
export type SourceEntry = { path: string } & (
  | StoredFile
  | { type: "directory"; mode: number }
  | { type: "link" | "hard link"; target: string }
  | { type: "other" }
);

/** One of the forms in which a workspace is stored. */
export interface WorkspaceSource extends Disposable {
  entries(): Iterable<SourceEntry>;
}

/** A workspace with more is graded as empty, like one with too many bytes to be saved. */
export const MAX_ENTRIES = 2_000_000;

/** Linux's own limits, past which a program in the sandbox could not open the file either. */
const MAX_PATH_BYTES = 4095;
const MAX_NAME_BYTES = 255;
const MAX_LINK_HOPS = 40;
const CHUNK_BYTES = 2 ** 20;

/** The time that unpacking takes grows with the cube of the depth. */
const MAX_DEPTH = 128;

/** The final workspace, read in place from the results. No name or link in it can reach the host's files. */
export class Workspace implements Disposable {
  readonly #source: WorkspaceSource;
  readonly #sandboxPath: string;
  #tree?: Folder;

  /** `sandboxPath` is where it was in the sandbox, which gives absolute links their meaning. */
  constructor(source: WorkspaceSource, sandboxPath: string) {
    this.#source = source;
    this.#sandboxPath = `${sandboxPath.replace(/\/$/, "")}/`;
  }

  /** What a path leads to. Links are followed only while they stay inside. */
  find(path: string): StoredFile | Folder | undefined {
    const folders = [this.#root];
    const pending = path.split("/").reverse();
    let hops = 0;
    for (let name = pending.pop(); name !== undefined; name = pending.pop()) {
      if (name === "..") folders.pop();
      const folder = folders.at(-1);
      if (!folder) return undefined;
      if (name === "" || name === "." || name === "..") continue;

      const item = folder.children.get(name);
      if (item?.type === "directory") folders.push(item);
      else if (item?.type !== "link") return pending.length === 0 ? item : undefined;
      else {
        const isAbsolute = item.target.startsWith("/");
        if (++hops > MAX_LINK_HOPS || (isAbsolute && !`${item.target}/`.startsWith(this.#sandboxPath)))
          return undefined;
        if (isAbsolute) folders.length = 1;
        const target = item.target.slice(isAbsolute ? this.#sandboxPath.length : 0);
        pending.push(...target.split("/").reverse());
      }
    }
    return folders.at(-1);
  }

  /** A path as the agent may have written it, made relative if it starts with the workspace's own. */
  relative(path: string): string {
    return path.startsWith(this.#sandboxPath) ? path.slice(this.#sandboxPath.length) : path;
  }

  /** What is at a path, following no link. */
  itemAt(path: string): Item | undefined {
    return itemIn(this.#root, path);
  }

  /** Everything at and under a path, each folder before its contents. */
  *walk(path = ""): Generator<[path: string, item: Item]> {
    const start = this.itemAt(path);
    const pending: [string, Item][] = start ? [[path, start]] : [];
    for (const [parent, item] of pending) {
      if (parent) yield [parent, item];
      if (item.type !== "directory") continue;
      for (const [name, child] of item.children) pending.push([parent ? `${parent}/${name}` : name, child]);
    }
  }

  read(file: StoredFile, start = 0, length = file.size): Buffer {
    return file.read(start, Math.min(length, file.size - start));
  }

  *chunks(file: StoredFile): Generator<Buffer> {
    for (let start = 0; start < file.size; start += CHUNK_BYTES) yield this.read(file, start, CHUNK_BYTES);
  }

  [Symbol.dispose](): void {
    this.#source[Symbol.dispose]();
  }

  get #root(): Folder {
    if (this.#tree) return this.#tree;
    const tree = newFolder();
    let count = 0;
    for (const entry of this.#source.entries()) {
      if (++count > MAX_ENTRIES) break;
      add(entry, tree);
    }
    this.#tree = count > MAX_ENTRIES ? newFolder() : tree;
    return this.#tree;
  }
}

/** As in unpacking, the last entry of a name wins. */
function add(entry: SourceEntry, root: Folder): void {
  if (entry.path.startsWith("/") || entry.path.includes("\0") || Buffer.byteLength(entry.path) > MAX_PATH_BYTES) return;
  const names = namesIn(entry.path);
  // A name that was not UTF-8 has grown in decoding, and may no longer be one that a sandbox can hold.
  if (names.length > MAX_DEPTH || names.some((name) => name === ".." || Buffer.byteLength(name) > MAX_NAME_BYTES))
    return;
  const name = names.pop();
  if (name === undefined) return;

  let folder = root;
  for (const parent of names) {
    const next = folder.children.get(parent) ?? newFolder();
    if (next.type !== "directory") return;
    folder.children.set(parent, next);
    folder = next;
  }
  const item = itemOf(entry, folder.children.get(name), root);
  if (item) folder.children.set(name, item);
  else folder.children.delete(name);
}

function itemOf(entry: SourceEntry, existing: Item | undefined, root: Folder): Item | undefined {
  if (entry.type === "file") return entry;
  if (entry.type === "directory") return existing?.type === "directory" ? existing : newFolder(entry.mode);
  if (entry.type === "link") return { type: "link", target: entry.target };
  const original = entry.type === "hard link" && !entry.target.startsWith("/") ? itemIn(root, entry.target) : undefined;
  return original?.type === "directory" ? undefined : original;
}

function itemIn(root: Folder, path: string): Item | undefined {
  let item: Item | undefined = root;
  for (const name of namesIn(path)) item = item?.type === "directory" ? item.children.get(name) : undefined;
  return item;
}

function newFolder(mode = 0o755): Folder {
  return { type: "directory", mode, children: new Map() };
}

function namesIn(path: string): string[] {
  return path.split("/").filter((name) => name !== "" && name !== ".");
}
