import { homedir } from "node:os";
import { join } from "node:path";

/** Where the user's own cache keeps something. All of it can be deleted. */
export function cachePath(name: string): string {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "matrix", name);
}
