import { spawnSync } from "node:child_process";
import { existsSync, lstatSync, mkdtempDisposableSync, readdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, posix, relative } from "node:path";
import { InputError } from "../../support/errors.ts";
import { type FileEntry, listFiles } from "./files.ts";
import { isWithin, realOf, repositoryOf } from "./own-folder.ts";

/** Git sets others for its hooks, which would point it at another repository or index. */
const KEPT_VARIABLE = /^(?!GIT_)|^GIT_(CONFIG|EXEC_PATH)/;

export interface UnignoredFiles {
  files: FileEntry[];
  /** The paths that were left out, without what is below them. */
  ignored: string[];
  /** Whether git ignores some of `files` after all: those that were asked for, or the folder itself. */
  takesIgnored: boolean;
}

export interface Choice {
  /** Where there is no repository, the .gitignore files count from this folder down. A real path. */
  top: string;
  /** Paths to take, with all below them, even if git ignores them. */
  wanted?: readonly string[];
  include(path: string): boolean;
}

/** What `listFiles` gives, less what git ignores, which is where people keep their credentials. */
export function listUnignored(given: string, { top, wanted = [], include }: Choice): UnignoredFiles {
  const folder = realOf(given);
  const root = repositoryOf(folder) ?? firstWithRules(isWithin(top, folder) ? top : folder, folder);
  const listed = root === undefined ? undefined : keptByGit(root, folder);
  // Its repository's rules would leave nothing, as for a project that is kept in a scratch folder. Its own still hold.
  const isIgnored = root !== undefined && root !== folder && listed?.size === 0 && ignoresFolder(root, folder);

  // A submodule or a clone has rules of its own, so each folder notes which listing decides for what it holds.
  type Rules = { base: string; kept: Kept } | undefined;
  const ownRules = (base: string): Rules => {
    const path = join(folder, base);
    return hasRules(path) ? { base, kept: keptByGit(path, path) } : undefined;
  };
  const rulesIn = new Map<string, Rules>([[".", listed && !isIgnored ? { base: ".", kept: listed } : ownRules(".")]]);
  const ignored: string[] = [];
  let takesIgnored = isIgnored;

  const files = listFiles(given, (path) => {
    if (!include(path)) return false;
    const rules = rulesIn.get(posix.dirname(path));
    const isFolder = lstatSync(join(folder, path)).isDirectory();
    const known = rules ? rules.kept.get(keyOf(posix.relative(rules.base, path))) : "whole";
    const isRepository = isFolder && known === "whole" && existsSync(join(folder, path, ".git"));
    if (isFolder) rulesIn.set(path, isRepository || !rules ? ownRules(path) : rules);
    // Git knows nothing of empty folders.
    if (known || (isFolder && holdsNoFile(join(folder, path)))) return true;
    const isWanted = wanted.some((each) => isAtOrBelow(each, path) || isAtOrBelow(path, each));
    if (isWanted) takesIgnored = true;
    else ignored.push(path);
    return isWanted;
  });

  const missing = wanted.find((each) => each !== "" && !files.some(({ path }) => path === each));
  if (missing === undefined) return { files, ignored, takesIgnored };
  const problem = existsSync(join(folder, missing)) ? "is never copied. Remove it" : "does not exist. Build it first";
  throw new InputError(`include_ignored names ${join(folder, missing)}, which ${problem}, or correct its path.`);
}

/** Refuses a definition whose `texts` name, after a variable such as `$MATRIX_AGENT_DIR`, a path that was left out. */
export function requireNoneNamed(ignored: readonly string[], variables: string[], texts: (string | undefined)[]): void {
  const mention = new RegExp(`\\$\\{?(?:${variables.join("|")})\\}?"?/([^\\s"';&|)]+)`, "g");
  const named = [...texts.join("\n").matchAll(mention)].map(([, path = ""]) => posix.normalize(path));
  const needed = ignored.find((path) => named.some((each) => isAtOrBelow(path, each)));
  if (needed === undefined) return;
  throw new InputError(
    `it uses ${needed}, which git ignores and so is left out. If that holds no secret, add \`include_ignored: [${needed}]\`.`,
  );
}

/** By path: `whole` is a file or a repository of its own, and `part` a folder that holds one. */
type Kept = Map<string, "whole" | "part">;

/** What git tracks or would add in a folder. Listing that, rather than what it ignores, errs towards leaving out. */
function keptByGit(root: string, folder: string): Kept {
  const kept: Kept = new Map();
  const listing = askGit(root, folder, ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
  for (const line of listing.split("\0").filter(Boolean)) {
    const path = keyOf(line.replace(/\/$/, ""));
    kept.set(path, kept.get(path) ?? "whole");
    for (let parent = posix.dirname(path); parent !== "."; parent = posix.dirname(parent)) kept.set(parent, "part");
  }
  return kept;
}

function ignoresFolder(root: string, folder: string): boolean {
  return askGit(root, root, ["check-ignore", "--no-index", `./${relative(root, folder)}`]) !== "";
}

/** A root that is no repository gets an empty one, so that an exported copy leaves out what a clone does. */
function askGit(root: string, cwd: string, args: string[]): string {
  const ask = (repository: string) => git(cwd, [`--git-dir=${repository}`, `--work-tree=${root}`, ...args]);
  const own = join(root, ".git");
  let answer = existsSync(own) ? ask(own) : undefined;
  if (!answer || (answer.hasFailed && git(cwd, ["rev-parse", "--resolve-git-dir", own]).hasFailed)) {
    using empty = mkdtempDisposableSync(join(tmpdir(), "matrix-git-"));
    git(empty.path, ["init", "--quiet", "--bare", "--template="]);
    answer = ask(empty.path);
  }
  if (!answer.hasFailed) return answer.stdout;
  throw new InputError(`git cannot say what it ignores in ${cwd}. Repair that repository.\n${answer.stderr}`.trim());
}

/** A repository's configuration can name programs: a file monitor, hooks, and the transport of a partial clone. */
function git(cwd: string, args: string[]) {
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => KEPT_VARIABLE.test(name)));
  const settings = ["-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null"];
  const { error, status, stdout, stderr } = spawnSync("git", [...settings, ...args], {
    cwd,
    encoding: "utf8",
    maxBuffer: Number.POSITIVE_INFINITY,
    env: { ...env, GIT_ALLOW_PROTOCOL: "", GIT_NO_LAZY_FETCH: "1" },
  });
  if (error) throw new InputError(`git is needed to leave out what it ignores (${error.message}). Install it.`);
  // With 1, check-ignore says no.
  return { hasFailed: status !== 0 && status !== 1, stdout, stderr };
}

/** The highest folder with a .gitignore, from `top` down to `folder`. */
function firstWithRules(top: string, folder: string): string | undefined {
  const above = folder === top ? undefined : firstWithRules(top, dirname(folder));
  return above ?? (hasRules(folder) ? folder : undefined);
}

function hasRules(folder: string): boolean {
  return [".git", ".gitignore"].some((name) => existsSync(join(folder, name)));
}

function holdsNoFile(folder: string): boolean {
  const entries = readdirSync(folder, { withFileTypes: true });
  return entries.every((entry) => entry.isDirectory()) && entries.every(({ name }) => holdsNoFile(join(folder, name)));
}

/** On macOS and Windows, git's spelling of a name may differ from the disk's. */
function keyOf(path: string): string {
  return process.platform === "linux" ? path : path.normalize().toLowerCase();
}

function isAtOrBelow(folder: string, path: string): boolean {
  return folder === "" || `${path}/`.startsWith(`${folder}/`);
}
