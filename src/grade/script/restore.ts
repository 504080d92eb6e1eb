import { posix } from "node:path";
import { Readable } from "node:stream";
import { type Pack, pack } from "tar-stream";
import { OWN_DIR } from "../../sandbox/layout.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import type { Submission } from "../checks/kind.ts";
import type { FileChange } from "../workspace/stored-workspace.ts";
import type { StoredFile, Workspace } from "../workspace/workspace.ts";
import { hooksIn, isHook } from "./hooks.ts";

const MAX_MTIME = 2 ** 31 - 1;
/** So many of the longest paths fit in one request to a guest. */
const PATHS_AT_ONCE = 8;

type Manner = "for grading" | "as left" | "on top";

/** Puts the final workspace in a sandbox, as the checks on the host see it, with the task's own hooks for the agent's. */
export async function restoreWorkspace(sandbox: Sandbox, { task, workspace }: Submission): Promise<void> {
  const root = task.environment.workspace;
  await restoreFolder(sandbox, root, workspace);
  const hooks = hooksIn(task.files).filter(({ path }) => workspace.itemAt(posix.dirname(path))?.type === "directory");
  if (hooks.length > 0) await sandbox.upload(hooks.map((file) => ({ ...file, path: `${root}/${file.path}` })));
}

/** Leaves out hooks, special files and links that lead outside. */
export function restoreFolder(sandbox: Sandbox, root: string, workspace: Workspace): Promise<void> {
  return restore(sandbox, root, workspace, "for grading");
}

/** With its hooks, links and modes, for a sandbox in which nothing is graded. */
export function restoreAsLeft(sandbox: Sandbox, root: string, workspace: Workspace): Promise<void> {
  return restore(sandbox, root, workspace, "as left");
}

/** The same for a workspace of which only the changes were kept. They are made to the files that the folder has. */
export async function restoreChanges(
  sandbox: Sandbox,
  root: string,
  workspace: Workspace,
  changes: readonly FileChange[],
): Promise<void> {
  // A new file may take the place of a folder.
  const gone = changes.filter(({ path, change }) => change === "removed" || workspace.itemAt(path));
  for (let start = 0; start < gone.length; start += PATHS_AT_ONCE) {
    await sandbox.changeFolders({
      remove: gone.slice(start, start + PATHS_AT_ONCE).map(({ path }) => `${root}/${path}`),
    });
  }
  await restore(sandbox, root, workspace, "on top");
}

async function restore(sandbox: Sandbox, root: string, workspace: Workspace, manner: Manner): Promise<void> {
  const archive = pack();
  fill(archive, root, workspace, manner !== "for grading").catch((error) => archive.destroy(error));
  try {
    await sandbox.restore(
      root,
      Readable.from(archive as AsyncIterable<Buffer>, { objectMode: false }),
      manner === "on top",
    );
  } finally {
    archive.destroy();
  }
}

async function fill(archive: Pack, root: string, workspace: Workspace, asLeft: boolean): Promise<void> {
  const add = (header: Parameters<Pack["entry"]>[0], chunks: Iterable<Buffer> = []) =>
    new Promise<void>((resolve, reject) => {
      const entry = archive.entry(header, (error) => (error ? reject(error) : resolve()));
      if (header.type !== "file") return;
      Readable.from(chunks)
        .on("error", reject)
        .pipe(entry.on("error", reject) as unknown as NodeJS.WritableStream);
    });
  const packedAs = new Map<StoredFile, string>();
  for (const [name, item] of workspace.walk()) {
    // A workspace at /opt of format 1 holds our own files too.
    const isOwn = `${root}/${name.split("/", 1)[0]}` === OWN_DIR;
    if (isOwn || (!asLeft && isHook(name))) continue;
    if (item.type === "directory") await add({ name, type: "directory", mode: asLeft ? item.mode : 0o755 });
    else if (item.type === "link") {
      if (asLeft || workspace.find(name)) await add({ name, type: "symlink", linkname: item.target });
    } else if (packedAs.has(item)) await add({ name, type: "link", linkname: packedAs.get(item) });
    else {
      packedAs.set(item, name);
      const mtime = new Date(Math.max(0, Math.min(item.mtime, MAX_MTIME)) * 1000);
      const mode = item.mode & (asLeft ? 0o7777 : 0o777);
      await add({ name, type: "file", mode, size: item.size, mtime }, workspace.chunks(item));
    }
  }
  archive.finalize();
}
