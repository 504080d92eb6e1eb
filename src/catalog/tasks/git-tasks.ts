/** Tasks at `GIT#COMMIT:SUBFOLDER`. A recorded source adds `//PATH`, since a task may need the files around its own. */
import { existsSync, mkdirSync, mkdtempDisposableSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import * as z from "zod";
import { digestOf } from "../../support/digest.ts";
import { InputError, messageOf } from "../../support/errors.ts";
import { cachePath } from "../../support/paths.ts";
import { contentOf, type FileEntry } from "../files/files.ts";
import { type Blob, GitFolder, gitFields, HOLDS_SECRET, localRepository, moveToCache } from "../files/git-folder.ts";
import { isWithin } from "../files/own-folder.ts";
import { requireSize } from "../files/text-file.ts";
import { innerPathField } from "../yaml/fields.ts";
import { findTasks } from "./find-tasks.ts";
import type { Task } from "./task.ts";

const LOOKS_REMOTE = /:\/\/|@[^/]+:.*\.git$|\.git#|#[0-9a-f]{7,}(:|$)/i;
const PARTS = /^(?<git>[^#]*)#?(?<commit>[^:]*):?(?<subfolder>.*?)(?:\/\/(?<path>.*))?$/s;
/** Wider than what git would take for one, since a secret that was typed with a slash would be echoed as a path. */
const MAY_HOLD_SECRET = /https?:.*[@?]|:\/\/[^@]*:.*@/i;
const SIZE_LIMIT = { megabytes: 8192, remedy: "Name a subfolder, or clone it and name the folder." };
const BATCH_BYTES = 64 * 2 ** 20;
const LFS_POINTER = "version https://git-lfs.github.com/spec/";
/** Beside the copy: the paths of what the commit only points to. */
const ABSENT_FILE = "absent.json";

const addressFields = z.object({
  commit: gitFields.commit,
  git: gitFields.git.min(1).refine((git) => !MAY_HOLD_SECRET.test(git), HOLDS_SECRET),
  subfolder: gitFields.subfolder,
  path: innerPathField.default(""),
});

export function isGitAddress(text: string): boolean {
  return LOOKS_REMOTE.test(text);
}

/** Fetches the folder, unless the cache has it. */
export async function tasksFromGit(text: string, project: string): Promise<Task[]> {
  const { git, url, commit, subfolder, path, entry, folder } = locate(text, project);
  const addressOf = (inner: string) => `${git}#${commit}:${subfolder}${inner && `//${inner}`}`;
  try {
    if (!existsSync(entry))
      copyOut(new GitFolder(url, commit, subfolder, { isWhole: true }), entry, relative(entry, folder));
  } catch (error) {
    throw new InputError(`--tasks ${addressOf("")}: ${messageOf(error)}`);
  }

  const absent: string[] = JSON.parse(readFileSync(join(entry, ABSENT_FILE), "utf8"));
  const tasks = await findTasks(join(folder, path), { project });
  if (tasks.length === 0) throw new InputError(`--tasks ${addressOf(path)}: holds no task. Correct the subfolder.`);
  return tasks.map((task) => {
    const lacked = absent.find((name) => isWithin(dirname(task.source), join(folder, name)));
    const refusal = lacked && `${lacked} is a submodule or in Git LFS. Clone the repository, and name its folder.`;
    return { ...task, address: addressOf(relative(folder, task.source)), refusal: task.refusal ?? refusal };
  });
}

/** Where a recorded source is on this host, or would be. Nothing is fetched. */
export function cachedPathOf(source: string, project: string): string {
  if (existsSync(source) || !isGitAddress(source)) return source;
  const { folder, path } = locate(source, project);
  return join(folder, path);
}

function locate(text: string, project: string) {
  const { data, error } = addressFields.safeParse(PARTS.exec(text)?.groups);
  if (!data) {
    // Never the text itself, which may hold a secret.
    const problems = new Set(error.issues.map(({ path, message }) => `\n  ${path.join()}: ${message}.`));
    throw new InputError(`--tasks: write a repository as GIT#COMMIT or GIT#COMMIT:SUBFOLDER.${[...problems].join("")}`);
  }
  const { git, commit, subfolder } = data;
  const url = localRepository(git, project) ?? git;
  const entry = join(cachePath("tasks"), `${commit}-${digestOf([url, subfolder])}`);
  // As in a clone, since the names of folders are ids and tags.
  const name = basename(url, ".git").replace(/^\.*$/, "repository");
  return { ...data, url, entry, folder: join(entry, "files", name, subfolder) };
}

/** Every folder is made before any link, and nothing is overwritten, so no path of the commit can lead out of the copy. */
function copyOut(stored: GitFolder, entry: string, inner: string): void {
  const blobs = stored.list();
  const bytes = blobs.reduce((sum, { size }) => sum + size, 0);
  requireSize("the folder", bytes, SIZE_LIMIT);
  mkdirSync(dirname(entry), { recursive: true });
  using scratch = mkdtempDisposableSync(`${entry}-`);
  const copy = join(scratch.path, "copy");
  const pathOf = ({ path }: Blob | FileEntry) => join(copy, inner, path);
  for (const folder of new Set(blobs.map((blob) => dirname(pathOf(blob))))) mkdirSync(folder, { recursive: true });

  const absent = stored.submodules();
  let before = 0;
  const batches = Map.groupBy(blobs, ({ size }) => {
    before += size;
    return Math.floor(before / BATCH_BYTES);
  });
  for (const file of batches.values().flatMap((batch) => stored.read(batch))) {
    if (file.type === "link") symlinkSync(file.target, pathOf(file));
    if (file.type !== "inline") continue;
    const content = contentOf(file);
    if (content.toString("latin1", 0, LFS_POINTER.length) === LFS_POINTER) absent.push(file.path);
    writeFileSync(pathOf(file), content, { mode: file.mode, flag: "wx" });
  }
  writeFileSync(join(copy, ABSENT_FILE), JSON.stringify(absent));
  moveToCache(copy, entry);
}
