import { lstatSync, mkdirSync, renameSync, symlinkSync, utimesSync } from "node:fs";
import { mkdtempDisposable, writeFile } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import type { StoredFile, Workspace } from "../../grade/workspace/workspace.ts";
import { KEPT_NOTES, keptOf, type StoredUnit, savedWorkspaceOf } from "../../results/stored-unit.ts";
import { tryToLink } from "../../support/content-store.ts";
import { InputError, messageOf } from "../../support/errors.ts";

const MAX_MTIME = 2 ** 31 - 1;

export interface Written {
  files: number;
  /** Links that lead to nothing inside it, and names that mean a path on this system. */
  leftOut: string[];
}

/** Writes a unit's final workspace as a new folder, which appears whole or not at all. Nothing in it leads outside. */
export async function writeWorkspace(unit: StoredUnit, out: string): Promise<Written & { isPartial: boolean }> {
  using workspace = savedWorkspaceOf(unit);
  const kept = keptOf(unit);
  if (kept === "nothing") {
    throw new InputError(`${KEPT_NOTES.nothing} "matrix show ${unit.unit.slice(0, 8)}" tells what its agent did.`);
  }
  const requireAbsent = () => {
    if (!lstatSync(resolve(out), { throwIfNoEntry: false })) return;
    throw new InputError(`${out}: exists, and is never overwritten. Give a new folder with --out.`);
  };
  try {
    requireAbsent();
    mkdirSync(dirname(resolve(out)), { recursive: true });
    await using scratch = await mkdtempDisposable(join(dirname(resolve(out)), ".matrix-workspace-"));
    const root = join(scratch.path, "workspace");
    const written = await writeInto(root, workspace);
    requireAbsent();
    renameSync(root, resolve(out));
    return { ...written, isPartial: kept === "changes" };
  } catch (error) {
    if (!(error as NodeJS.ErrnoException).syscall) throw error;
    throw new InputError(`${out}: cannot be written (${messageOf(error)}). Try another place with --out.`);
  }
}

/** Each call fails on a name that is taken, as it is where a file system ignores case, so none goes through a link. */
async function writeInto(root: string, workspace: Workspace): Promise<Written> {
  const written: Written = { files: 0, leftOut: [] };
  const places = new Map<StoredFile, string>();
  mkdirSync(root);
  for (const [path, item] of workspace.walk()) {
    const names = path.split("/");
    if (names.some((name) => basename(name) !== name) || (item.type === "link" && !workspace.find(path))) {
      written.leftOut.push(path);
      continue;
    }
    const place = join(root, path);
    if (item.type === "directory") {
      mkdirSync(place, { mode: (item.mode & 0o755) | 0o700 });
      continue;
    }
    written.files++;
    if (item.type === "link") {
      const toRoot = "../".repeat(names.length - 1) || "./";
      symlinkSync(
        item.target.startsWith("/") ? `${toRoot}${workspace.relative(`${item.target}/`).slice(0, -1)}` : item.target,
        place,
      );
    } else if (!places.has(item) || !tryToLink(places.get(item) as string, place)) {
      places.set(item, place);
      await writeFile(place, workspace.chunks(item), { flag: "wx", mode: (item.mode & 0o755) | 0o600 });
      const mtime = Math.max(0, Math.min(item.mtime, MAX_MTIME));
      utimesSync(place, mtime, mtime);
    }
  }
  return written;
}
