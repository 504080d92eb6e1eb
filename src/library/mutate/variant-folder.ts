import {
  chmodSync,
  existsSync,
  mkdirSync,
  mkdtempDisposableSync,
  realpathSync,
  renameSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { stringify } from "yaml";
import {
  contentOf,
  digestOfFiles,
  type FileEntry,
  filesUnder,
  inlineFile,
  listFiles,
} from "../../catalog/files/files.ts";
import type { Task } from "../../catalog/tasks/task.ts";
import { originDigest, replacing } from "../../catalog/tasks/variant.ts";
import type { Tags } from "../../catalog/yaml/fields.ts";
import { YamlFile } from "../../catalog/yaml/yaml-file.ts";
import { type Changes, writtenTools } from "./mutation.ts";

interface Definition {
  tags?: object;
  tools?: object;
  checks?: unknown[];
}

const REWRITTEN = /^(task\.ya?ml|workspace|solution)$/i;

/** A task.yaml's variant is a whole copy. Any other refers to its origin, so that it loses nothing of that format. */
export function variantFiles(origin: Task, changes: Changes, tags: Tags, folder: string): FileEntry[] {
  const { files = [], tools = [], checks = [], solution } = changes;
  const isCopy = origin.format === "matrix";
  const path = relative(folder, origin.source).replaceAll(sep, "/");
  const base = isCopy
    ? (YamlFile.read(origin.source).data as Definition)
    : ({ origin: { path, id: origin.id, digest: originDigest(origin) } } as Definition);
  const definition = {
    ...base,
    tags: { ...base.tags, ...tags },
    ...(tools.length > 0 && { tools: { ...base.tools, ...writtenTools(tools) } }),
    ...(checks.length > 0 && { checks: [...(base.checks ?? []), ...checks] }),
  };
  const part = (name: string, entries: FileEntry[]) => (entries.length > 0 ? filesUnder(name, entries) : []);
  return [
    inlineFile("task.yaml", stringify(definition, { lineWidth: 0, aliasDuplicateObjects: false })),
    ...(isCopy ? listFiles(realpathSync.native(dirname(origin.source)), (name) => !REWRITTEN.test(name)) : []),
    ...part(
      "workspace",
      replacing(isCopy ? origin.files : [], files, (file) => file.path),
    ),
    ...part("solution", solution ?? (isCopy ? origin.solution : [])),
  ];
}

export function compareFolder(folder: string, files: readonly FileEntry[]): "absent" | "same" | "different" {
  if (!existsSync(folder)) return "absent";
  const digest = (entries: readonly FileEntry[]) =>
    digestOfFiles(entries.filter(({ type }) => type !== "directory").sort((a, b) => (a.path < b.path ? -1 : 1)));
  return digest(listFiles(folder)) === digest(files) ? "same" : "different";
}

/** The folder appears whole or not at all. */
export function writeFolder(folder: string, files: readonly FileEntry[]): void {
  mkdirSync(dirname(folder), { recursive: true });
  using scratch = mkdtempDisposableSync(join(dirname(folder), ".matrix-"));
  const root = join(scratch.path, "variant");
  // Links come last, so that nothing is written through one.
  for (const file of files.toSorted((a, b) => Number(a.type === "link") - Number(b.type === "link"))) {
    const path = join(root, file.path);
    mkdirSync(file.type === "directory" ? path : dirname(path), { recursive: true });
    if (file.type === "link") symlinkSync(file.target, path);
    else if (file.type !== "directory") {
      writeFileSync(path, contentOf(file));
      chmodSync(path, file.mode);
    }
  }
  renameSync(root, folder);
}
