import { realpathSync } from "node:fs";
import { basename, dirname, sep } from "node:path";
import { InputError } from "../errors.ts";
import { isUsersOwn, isWithin } from "./own-folder.ts";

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
