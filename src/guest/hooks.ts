/** Files that Python or pytest runs unasked, by which an agent could make failing tests pass. */
import { type Dirent, readdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { readStart } from "./files.ts";

const HOOK = /^(conftest\.py|\.?pytest\.(ini|toml)|(site|user)customize(\.pyc?)?)$/;
/** `python -m` looks in the working folder first. */
const RUNNER = /^(_?pytest|pluggy|unittest)(\.pyc?)?$/;
const SHARED_CONFIG = /^(pyproject\.toml|setup\.cfg|tox\.ini)$/;
const PYTEST_SECTION = /^[ \t]*\[ *(tool[.:])?pytest\b[\s\S]*?(?=^\[|$(?![\s\S]))/gm;

const SKIPPED = /^\/(proc|sys|dev|opt\/matrix)$|\/(\.git|node_modules|site-packages|dist-packages)$/;
const MAX_HOOK_BYTES = 2 ** 22;

let originals = new Map<string, Buffer>();

export function rememberHooks(workspace: string): void {
  originals = new Map(findHooks(workspace).map((path) => [path, contentAt(path)]));
}

/** Puts the hooks back as they were, but for those whose paths end in one of `allowed`. Gives the paths it changed. */
export function restoreHooks(workspace: string, allowed: readonly string[]): string[] {
  const changed = findHooks(workspace).filter((path) => isChanged(path) && !allowed.some((end) => path.endsWith(end)));
  for (const path of changed) {
    rmSync(path, { recursive: true, force: true });
    const original = originals.get(path);
    if (original) writeFileSync(path, original);
  }
  return changed;
}

function isChanged(path: string): boolean {
  const original = originals.get(path);
  if (!SHARED_CONFIG.test(path.slice(path.lastIndexOf("/") + 1))) return !original?.equals(contentAt(path));
  const sectionsOf = (content: Buffer | string = "") => `${content}`.match(PYTEST_SECTION)?.join().trim();
  return sectionsOf(original) !== sectionsOf(contentAt(path));
}

function findHooks(workspace: string): string[] {
  const isHook = (name: string) => HOOK.test(name) || SHARED_CONFIG.test(name);
  const found = named(workspace, (name) => RUNNER.test(name));
  const folders = [workspace];
  for (const folder of folders) {
    for (const entry of entriesOf(folder)) {
      const isFound = isHook(entry.name);
      if (!isFound && !entry.isDirectory()) continue;
      const path = join(folder, entry.name);
      if (isFound) found.push(path);
      else if (!SKIPPED.test(path)) folders.push(path);
    }
  }
  for (let folder = workspace; folder !== "/"; folder = dirname(folder)) found.push(...named(dirname(folder), isHook));
  for (const folder of pythonFolders()) found.push(...named(folder, (name) => /^(site|user)customize/.test(name)));
  return [...new Set(found)];
}

/** Without `globSync`, whose start takes longer than the rest of a small unit's search. */
function pythonFolders(): string[] {
  const installed = named("/opt").flatMap((folder) => [folder, ...named(`${folder}/envs`)]);
  const personal = ["/root", ...named("/home")].map((home) => `${home}/.local`);
  return ["/usr", "/usr/local", ...installed, ...personal]
    .flatMap((prefix) => named(`${prefix}/lib`, (name) => name.startsWith("python3")))
    .flatMap((folder) => [folder, `${folder}/site-packages`, `${folder}/dist-packages`]);
}

function named(folder: string, test = (_name: string) => true): string[] {
  return entriesOf(folder).flatMap(({ name }) => (test(name) ? join(folder, name) : []));
}

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** Empty for anything but a regular file, since reading a pipe would never end. */
function contentAt(path: string): Buffer {
  return readStart(path, MAX_HOOK_BYTES) ?? Buffer.alloc(0);
}
