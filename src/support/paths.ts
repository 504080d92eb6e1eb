import { homedir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const PACKAGE_ROOT = fileURLToPath(new URL(".", import.meta.resolve("matrix/package.json")));

/** A file that ships with the package. */
export function assetPath(...segments: string[]): string {
  return join(PACKAGE_ROOT, ...segments);
}

/** Where the user's own cache keeps something. All of it can be deleted. */
export function cachePath(name: string): string {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "matrix", name);
}
