import { closeSync, openSync } from "node:fs";
import { readAt, type TarEntry, tarEntries } from "./tar-entries.ts";

export type StoredFile = TarEntry & { type: "file" };
export type Folder = { type: "directory"; children: Map<string, Item> };
export type Item = StoredFile | Folder | { type: "link"; target: string };

/** A workspace with more is graded as empty, like one with too many bytes to be saved. */
const MAX_ENTRIES = 2_000_000;

/** Linux's own limits, past which a program in the sandbox could not open the file either. */
const MAX_PATH_BYTES = 4095;
const MAX_NAME_BYTES = 255;
const MAX_LINK_HOPS = 40;
const CHUNK_BYTES = 2 ** 20;

/** The time that unpacking takes grows with the cube of the depth. */
const MAX_DEPTH = 128;

/** The final workspace, read in place from its archive. No name or link in it can reach the host's files. */
export class Workspace implements Disposable {
  readonly #archivePath: string;
  readonly #sandboxPath: string;
  #descriptor?: number;
  #tree?: Folder;

  /** `sandboxPath` is where it was in the sandbox, which gives absolute links their meaning. */
  constructor(archivePath: string, sandboxPath: string) {
    this.#archivePath = archivePath;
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
    let item: Item | undefined = this.#root;
    for (const name of namesIn(path)) item = item?.type === "directory" ? item.children.get(name) : undefined;
    return item;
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
    return readAt(this.#archive, file.offset + start, Math.min(length, file.size - start));
  }

  *chunks(file: StoredFile): Generator<Buffer> {
    for (let start = 0; start < file.size; start += CHUNK_BYTES) yield this.read(file, start, CHUNK_BYTES);
  }

  [Symbol.dispose](): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
  }

  get #archive(): number {
    this.#descriptor ??= openSync(this.#archivePath, "r");
    return this.#descriptor;
  }

  get #root(): Folder {
    if (!this.#tree) {
      this.#tree = newFolder();
      let count = 0;
      for (const entry of tarEntries(this.#archive)) {
        if (++count > MAX_ENTRIES) break;
        this.#add(entry, this.#tree);
      }
      if (count > MAX_ENTRIES) this.#tree = newFolder();
    }
    return this.#tree;
  }

  /** As in unpacking, the last entry of a name wins. */
  #add(entry: TarEntry, root: Folder): void {
    if (entry.name.startsWith("/") || Buffer.byteLength(entry.name) > MAX_PATH_BYTES) return;
    const names = namesIn(entry.name);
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
    const item = this.#itemOf(entry, folder.children.get(name));
    if (item) folder.children.set(name, item);
    else folder.children.delete(name);
  }

  #itemOf(entry: TarEntry, existing: Item | undefined): Item | undefined {
    if (entry.type === "file") return entry as StoredFile;
    if (entry.type === "directory") return existing?.type === "directory" ? existing : newFolder();
    if (entry.type === "link") return { type: "link", target: entry.target };
    const original =
      entry.type === "hard link" && !entry.target.startsWith("/") ? this.itemAt(entry.target) : undefined;
    return original?.type === "directory" ? undefined : original;
  }
}

function newFolder(): Folder {
  return { type: "directory", children: new Map() };
}

function namesIn(path: string): string[] {
  return path.split("/").filter((name) => name !== "" && name !== ".");
}
