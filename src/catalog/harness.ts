import { basename, dirname } from "node:path";
import { z } from "zod";
import { nameField, type Tags, tagsField, variablesField } from "./fields.ts";
import { type FileEntry, listFiles, withUnixScripts } from "./files.ts";
import { type Install, installField, LOCK_FILES } from "./install.ts";
import { YamlFile } from "./yaml-file.ts";

const harnessFile = z.strictObject({
  run: z.string().trim().min(1).max(30_000, "is too long. Move it to a script beside this file"),
  api: z.enum(["openai-chat", "openai-responses", "anthropic", "none"]).default("openai-chat"),
  description: z.string().optional(),
  default: z.boolean().default(true),
  tags: tagsField,
  env: variablesField,
  install: installField.optional(),
  needs: z.array(z.string().min(1)).default([]),
  reads_solution: z.boolean().default(false),
});

export interface Harness {
  name: string;
  /** Its harness.yaml. */
  source: string;
  /** A shell command, started in the workspace. */
  run: string;
  api: z.output<typeof harnessFile>["api"];
  description?: string;
  default: boolean;
  tags: Tags;
  env: Record<string, string>;
  install?: Install;
  /** Commands that the task's image must have. */
  needs: string[];
  /** Whether the task's solution is put in the sandbox, as for the oracle. */
  readsSolution: boolean;
  /** What appears at `MATRIX_HARNESS_DIR`. */
  files: FileEntry[];
  locks: FileEntry[];
}

/** Leftovers of working on an agent, and the file where its author keeps real keys. */
const NOT_COPIED = /(^|\/)(\.git|\.venv|node_modules|__pycache__|\.DS_Store|\.env(\.[^/]*)?)$/;

export function readHarness(source: string): Harness {
  const file = YamlFile.read(source);
  const { reads_solution: readsSolution, ...fields } = file.parse(harnessFile);
  const folder = dirname(source);
  const name = nameField.safeParse(basename(folder));
  if (!name.success) throw file.errorAt([], `rename its folder: ${name.error.issues[0]?.message}.`);

  const entries = listFiles(folder, (path) => path !== basename(source) && !NOT_COPIED.test(path));
  const isLock = (entry: FileEntry) => fields.install !== undefined && LOCK_FILES.includes(entry.path);
  return {
    ...fields,
    name: name.data,
    source,
    readsSolution,
    files: withUnixScripts(entries.filter((entry) => !isLock(entry))),
    locks: entries.filter(isLock),
  };
}
