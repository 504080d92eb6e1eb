import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { InputError } from "../../support/errors.ts";

/** Both paths must be real. A folder is within itself. */
export function isWithin(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== ".." && !isAbsolute(way);
}

/**
 * Whether a real path is part of the user's own work, which definitions may use with no grant: the project and the
 * repository that holds it, but for what is hidden there. A home folder holds far more than that, and never counts.
 */
export function isUsersOwn(project: string, path: string): boolean {
  const [folder, home] = [realOf(project), realOf(homedir())];
  const names = relative(folder, path).split(sep);
  if (names.some((name) => name.startsWith(".") && name !== "..")) return false;
  return [folder, repositoryOf(folder)].some((root) => root && !isWithin(root, home) && isWithin(root, path));
}

/** Whether a folder is really at that place in the project. One that was cloned or linked there is someone else's. */
export function isKeptIn(project: string, place: string, folder: string): boolean {
  const [root, real] = [realOf(project), realOf(folder)];
  return isWithin(join(root, place), real) && repositoryOf(real) === repositoryOf(root);
}

/** The nearest work tree of git at or above a real path. */
export function repositoryOf(folder: string): string | undefined {
  if (existsSync(join(folder, ".git"))) return folder;
  return dirname(folder) === folder ? undefined : repositoryOf(dirname(folder));
}

export function realOf(path: string): string {
  return existsSync(path) ? realpathSync.native(path) : resolve(path);
}

/** Refuses a definition that a link takes from elsewhere on the host. `boundary` is a real path. */
export function requireWithin(boundary: string, path: string, project: string, remedy: string): void {
  const real = realpathSync.native(path);
  if (isWithin(boundary, real) || isCachedWith(boundary, real) || isUsersOwn(project, real)) return;
  throw new InputError(`${path}: is a link that leads outside ${boundary} and the project. ${remedy}`);
}

/** In Hugging Face's cache, every file under `snapshots/` is a link into `blobs/` beside it. */
function isCachedWith(boundary: string, real: string): boolean {
  const blobs = dirname(real);
  return basename(blobs) === "blobs" && isWithin(`${dirname(blobs)}${sep}snapshots`, boundary);
}
