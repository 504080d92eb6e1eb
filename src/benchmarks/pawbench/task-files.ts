import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, posix, sep } from "node:path";
import { describeFile, type FileEntry, filesUnder, inlineFile, listFiles } from "../../catalog/files/files.ts";
import { linesIn, type Sections } from "./document.ts";
import type { WorkspaceFile } from "./fields.ts";

export interface TaskFiles {
  files: FileEntry[];
  /** Added to the workspace only for grading. */
  hidden: FileEntry[];
  defects: string[];
  refusals: string[];
}

/** The folder that holds `tasks/`, or else the task's own. */
export function taskSetOf(source: string): string {
  const folder = realpathSync.native(dirname(source));
  const tasks = [folder, dirname(folder)].find((path) => basename(path).toLowerCase() === "tasks");
  return tasks ? dirname(tasks) : folder;
}

/** The files that the front matter lists. As in PawBench, the task runs without one that is missing. */
export function listedFiles(taskSet: string, id: string, listed: readonly WorkspaceFile[]): TaskFiles {
  const found: TaskFiles = { files: [], hidden: [], defects: [], refusals: [] };
  const assets = join(taskSet, "assets");
  for (const entry of listed) {
    const written = "content" in entry ? entry.path : entry.dest;
    const path = posix.normalize(written).replace(/\/$/, "");
    if (/^(\/|\.\.?(\/|$)|$)/.test(path)) found.refusals.push(`${written} is not a path inside the workspace.`);
    else if ("content" in entry) found.files.push(inlineFile(path, entry.content));
    else {
      const names = [entry.source.replace(/^assets\//, ""), entry.source];
      const source = names
        .values()
        .flatMap((name) => [id, ""].map((folder) => join(assets, folder, name)))
        .find(existsSync);
      if (!source) found.defects.push(`the file ${entry.source} is missing from assets/`);
      else found.files.push(...copyOf(source, assets, path, found.refusals));
    }
  }
  return found;
}

/** WildClawBench gives each task a folder: `exec/` and `tmp/` for the agent, and `gt/` for the grader. */
export function folderFiles(taskSet: string, sections: Sections): TaskFiles {
  const refusals: string[] = [];
  const [written = ""] = linesIn(sections["Workspace Path"]);
  const data = join(taskSet, "workspace");
  if (!existsSync(data)) refusals.push(`${data} is missing. Download the benchmark's data there.`);
  const part = (name: string, path: string) => {
    const source = join(taskSet, written, name);
    return existsSync(source) ? copyOf(source, data, path, refusals) : [];
  };

  const skills = join(taskSet, "skills");
  const { present = [], missing = [] } = Object.groupBy(linesIn(sections.Skills), (name) =>
    existsSync(join(skills, name)) ? "present" : "missing",
  );
  return {
    files: [
      ...part("exec", ""),
      ...part("tmp", "tmp"),
      ...present.flatMap((name) => copyOf(join(skills, name), skills, `skills/${basename(name)}`, refusals)),
    ],
    hidden: part("gt", "gt"),
    defects: [
      ...(existsSync(join(taskSet, written)) ? [] : [`the folder ${written} is missing`]),
      ...missing.map((name) => `the skill ${name} is missing from skills/`),
    ],
    refusals,
  };
}

/** Links are resolved first, so that neither they nor `..` lead to other files of the host. */
function copyOf(source: string, boundary: string, path: string, refusals: string[]): FileEntry[] {
  const real = realpathSync.native(source);
  if (!`${real}${sep}`.startsWith(`${boundary}${sep}`)) {
    refusals.push(`${source} leads outside ${boundary}. Copy it there.`);
    return [];
  }
  const entry = describeFile(real, path);
  if (entry.type !== "directory") return [entry];
  return path ? filesUnder(path, listFiles(real)) : listFiles(real);
}

/** The last entry of each path, with every folder listed before its contents. */
export function asTree(files: readonly FileEntry[]): FileEntry[] {
  const tree = new Map<string, FileEntry>();
  const add = (file: FileEntry) => {
    const parent = posix.dirname(file.path);
    if (parent !== "." && !tree.has(parent)) add({ path: parent, type: "directory", mode: 0o755 });
    tree.set(file.path, file);
  };
  for (const file of files) add(file);
  return [...tree.values()];
}
