import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "../../support/errors.ts";

export function isFolder(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}

/** The folder's `<stem>.yaml`, also when saved as `.yml` or in other letter case. */
export function findYaml(folder: string, stem: string): string | undefined {
  return findEntry(folder, new RegExp(`^${stem}\\.ya?ml$`, "i"));
}

/** The path of `name` in the folder, in whatever letter case it was saved, whether or not it exists. */
export function findFolder(folder: string, name: string): string {
  return findEntry(folder, new RegExp(`^${name}$`, "i")) ?? join(folder, name);
}

function findEntry(folder: string, pattern: RegExp): string | undefined {
  const [name, twin] = isFolder(folder) ? readdirSync(folder).filter((entry) => pattern.test(entry)) : [];
  if (twin) throw new InputError(`${folder}: holds both ${name} and ${twin}. Keep one.`);
  return name && join(folder, name);
}
