import { realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, relative, sep } from "node:path";
import { InputError } from "../errors.ts";

/** Both paths must be real. A folder is within itself. */
export function isWithin(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== ".." && !isAbsolute(way);
}

/** Refuses a definition that a link takes from elsewhere on the host. `boundary` is a real path. */
export function requireWithin(boundary: string, path: string, remedy: string): void {
  const real = realpathSync.native(path);
  if (isWithin(boundary, real) || isCachedWith(boundary, real)) return;
  throw new InputError(`${path}: is a link that leads outside ${boundary}. ${remedy}`);
}

/** In Hugging Face's cache, every file under `snapshots/` is a link into `blobs/` beside it. */
function isCachedWith(boundary: string, real: string): boolean {
  const blobs = dirname(real);
  return basename(blobs) === "blobs" && isWithin(`${dirname(blobs)}${sep}snapshots`, boundary);
}
