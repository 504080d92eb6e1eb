import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

export function filesIn(folder: string): string[] {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
}

/** Every file of a site, with any base64 in it decoded too. */
export function textOfSite(folder: string): string {
  const text = filesIn(folder)
    .map((path) => readFileSync(path, "utf8"))
    .join("\n");
  const decoded = (encoded: string) =>
    encoded
      .match(/[A-Za-z0-9+/]{24,}/g)
      ?.map((run) => Buffer.from(run, "base64"))
      .join("\n") ?? "";
  return [text, decoded(text), decoded(decoded(text))].join("\n");
}
