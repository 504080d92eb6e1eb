import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempDisposableSync, renameSync, writeFileSync } from "node:fs";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import * as z from "zod";
import { digestOf } from "../../support/digest.ts";
import { InputError } from "../../support/errors.ts";
import { cachePath } from "../../support/paths.ts";
import { innerPathField } from "../yaml/fields.ts";
import { type FileEntry, inlineFile, isLeftover } from "./files.ts";
import { realOf } from "./own-folder.ts";

const FETCH_TIMEOUT_MS = 30 * 60_000;
const LINK_MODE = "120000";
const NEVER_A_FILE = /(^|\/)\.(\.|git)(\/|$)/i;
const FETCH = ["fetch", "--quiet", "--filter=blob:none", "--no-tags", "--no-recurse-submodules", "--no-auto-gc"];
/** A file in a cached repository that was fetched with none of the user's credentials. */
const PUBLIC_MARK = "public";
const HOLDS_NO_LOGIN = /^(PATH|SystemRoot|\w+_proxy|SSL_CERT_\w+|GIT_SSL_CA\w+|GIT_EXEC_PATH)$/i;

export const HOLDS_SECRET = "must not hold a password or token. Use a git credential helper";

export const gitFields = {
  git: z
    .string()
    .trim()
    .regex(/^(?!-|[\w+.-]+::)/, "expected an https or ssh address, or the path of a repository")
    .regex(/^(?!https?:\/\/[^/]*@|(\w+:\/\/)?[^/:]*:[^/]*@)/i, HOLDS_SECRET),
  commit: z
    .string()
    .regex(/^[0-9a-f]{40}$/i, "expected all 40 digits of a commit, as a branch or tag can move. See `git ls-remote`")
    .toLowerCase(),
  subfolder: innerPathField,
};

/** The real path that an address names, unless it is remote. */
export function localRepository(address: string, base: string): string | undefined {
  if (/^file:\/\//i.test(address)) return realOf(fileURLToPath(address.replace(/^file:\/\/[^/]*/i, "file://")));
  return /^[^/]+:/.test(address) ? undefined : realOf(resolve(base, address));
}

/** A file of a commit, whose content has not been read yet. */
export interface Blob {
  path: string;
  mode: string;
  id: string;
  size: number;
}

/**
 * One folder of one commit, in a bare repository in the user's cache. Its files are read from git's objects and never
 * checked out by git, so no hook, filter, attribute or submodule has any effect.
 */
export class GitFolder {
  readonly #repository: string;
  readonly #commit: string;
  readonly #prefix: string;
  readonly #isWhole: boolean;

  /** Leftovers such as `.env` are left out, unless it is to be whole. */
  constructor(url: string, commit: string, folder: string, { isWhole = false } = {}) {
    const cache = cachePath("git");
    // By address too, or naming the commit of a private repository would be enough to read it.
    this.#repository = join(cache, `${commit}-${digestOf(isWhole ? [url, folder, "whole"] : [url, folder])}`);
    this.#commit = commit;
    this.#prefix = folder && `${folder}/`;
    this.#isWhole = isWhole;
    if (!existsSync(this.#repository)) this.#fetch(url);
  }

  get isPublic(): boolean {
    return existsSync(join(this.#repository, PUBLIC_MARK));
  }

  /** By their paths within the folder. Submodules are left out. */
  list(): Blob[] {
    const blobs = this.#list(this.#repository);
    const sizes = git(this.#repository, ["cat-file", "--batch-check=%(objectsize)"], idsOf(blobs))
      .toString()
      .split("\n");
    return blobs.map((blob, index) => ({ ...blob, size: Number(sizes[index]) }));
  }

  submodules(): string[] {
    return this.#list(this.#repository, "commit").map(({ path }) => path);
  }

  read(blobs: readonly Blob[]): FileEntry[] {
    const contents = git(this.#repository, ["cat-file", "--batch"], idsOf(blobs));
    let offset = 0;
    return blobs.map(({ path, mode, size }) => {
      const start = contents.indexOf("\n", offset) + 1;
      const content = contents.subarray(start, start + size);
      offset = start + size + 1;
      if (mode === LINK_MODE) return { path, type: "link", target: content.toString() };
      return inlineFile(path, content, mode.endsWith("755") ? 0o755 : 0o644);
    });
  }

  /** The commit's tree first and then the folder's files alone, as it is often a corner of a large repository. */
  #fetch(url: string): void {
    mkdirSync(dirname(this.#repository), { recursive: true });
    using scratch = mkdtempDisposableSync(`${this.#repository}-`);
    const fetched = join(scratch.path, "repository");
    const local = isAbsolute(url) ? ["--upload-pack=git -c uploadpack.allowFilter=true upload-pack"] : [];
    git(fetched, ["init", "--quiet", "--bare", "--template="]);
    git(fetched, ["remote", "add", "--", "origin", url]);
    const fetchTree = [...FETCH, ...local, "--depth=1", "origin", this.#commit];
    if (!isAbsolute(url) && succeedsAnonymously(fetched, fetchTree)) writeFileSync(join(fetched, PUBLIC_MARK), "");
    else git(fetched, fetchTree);
    const blobs = this.#list(fetched);
    if (blobs.length === 0)
      throw new InputError(`the commit has no files in "${this.#prefix}". Correct \`subfolder\`.`);
    git(fetched, [...FETCH, ...local, "--stdin", "origin"], idsOf(blobs));
    moveToCache(fetched, this.#repository);
  }

  #list(repository: string, wanted = "blob"): Omit<Blob, "size">[] {
    const listing = git(repository, ["ls-tree", "-r", "-z", this.#commit]).toString();
    return listing.split("\0").flatMap((line) => {
      const [, mode = "", type, id = "", whole] = /^(\d+) (\w+) (\w+)\t(.+)$/s.exec(line) ?? [];
      const path = whole?.startsWith(this.#prefix) && whole.slice(this.#prefix.length);
      if (!path || type !== wanted || NEVER_A_FILE.test(path)) return [];
      return isLeftover(path) && !this.#isWhole ? [] : { path, mode, id };
    });
  }
}

export function moveToCache(folder: string, entry: string): void {
  try {
    renameSync(folder, entry);
  } catch (error) {
    // Another run may have fetched it meanwhile.
    if (!existsSync(entry)) throw error;
  }
}

function idsOf(blobs: readonly Pick<Blob, "id">[]): string {
  return blobs.map(({ id }) => `${id}\n`).join("");
}

/** Without the user's keys, helpers, `.netrc` or settings. */
function succeedsAnonymously(repository: string, args: string[]): boolean {
  const kept = Object.fromEntries(Object.entries(process.env).filter(([name]) => HOLDS_NO_LOGIN.test(name)));
  try {
    git(repository, args, "", { ...kept, HOME: repository, GIT_CONFIG_NOSYSTEM: "1", GIT_SSH_COMMAND: "false" });
    return true;
  } catch {
    return false;
  }
}

function git(repository: string, args: string[], input = "", variables = process.env): Buffer {
  // Set when matrix itself is started from a git hook.
  const { GIT_WORK_TREE, GIT_OBJECT_DIRECTORY, GIT_COMMON_DIR, ...env } = variables;
  const settings = ["-c", "core.hooksPath=/dev/null", "-c", "fetch.negotiationAlgorithm=noop"];
  const { error, status, stdout, stderr } = spawnSync("git", [...settings, ...args], {
    input,
    maxBuffer: Number.POSITIVE_INFINITY,
    timeout: FETCH_TIMEOUT_MS,
    env: {
      ...env,
      GIT_DIR: repository,
      GIT_ALLOW_PROTOCOL: "https:http:ssh:git:file",
      GIT_NO_LAZY_FETCH: "1",
      GIT_TERMINAL_PROMPT: "0",
    },
  });
  if (status === 0) return stdout;
  if (status === null) throw new InputError(`git did not run to its end (${error?.message}). Is it installed?`);
  throw new InputError(`git ${args[0]} failed. Check the address, the commit and your access.\n${stderr}`.trim());
}
