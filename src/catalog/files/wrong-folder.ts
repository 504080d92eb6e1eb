import { existsSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";

const PARTS = ["models.yaml", "models.yml", "harnesses", "tasks"];

const isProject = (folder: string) => PARTS.some((part) => existsSync(join(folder, part)));

/** What to tell someone who is in a folder with no part of a project. */
export function describeWrongFolder(path: string): string | undefined {
  const folder = resolve(path);
  if (isProject(folder)) return undefined;
  for (let above = folder; above !== dirname(above); above = dirname(above)) {
    // Many folders have a tasks/ that is not of matrix, so it takes more to be suggested.
    if (!existsSync(join(dirname(above), "models.yaml"))) continue;
    const project = dirname(above);
    return `${folder}: is inside the project at ${project}. Go up to it with "cd ${relative(folder, project)}".`;
  }
  return `${folder}: is not a project. Change to yours, name it with -C, or start one with "matrix init".`;
}
