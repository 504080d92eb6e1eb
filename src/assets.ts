import { join } from "node:path";

/** A file that ships with the package. Both this file and its compiled chunk sit one folder below the root. */
export function assetPath(...segments: string[]): string {
  return join(import.meta.dirname, "..", ...segments);
}
