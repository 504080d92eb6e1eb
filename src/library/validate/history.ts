import { inlineFile } from "../../catalog/files/files.ts";
import { restoreAsLeft } from "../../grade/script/restore.ts";
import type { Workspace } from "../../grade/workspace/workspace.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { UnitError } from "../../support/errors.ts";
import { MAX_NOTE_BYTES } from "./secrets.ts";

const WORKSPACE = "/workspace";
const MAX_BYTES = 2 ** 28;
const TIMEOUT_MS = 600_000;
/** A commit's header, signature included, comes on top of its message. */
const MAX_COMMIT_BYTES = MAX_NOTE_BYTES + 2000;

/** Every object counts, also one that no branch, stash or reflog leads to any more. */
const EXPORT = `set -eo pipefail
git() { command git -c safe.directory='*' --git-dir="$repository" "$@"; }
repository=$1
git cat-file --batch-all-objects --batch-check |
  awk 'NR == FNR { wanted[$1]; next }
    $2 == "blob" && ($3 <= ${MAX_NOTE_BYTES} || $3 in wanted) || $2 == "commit" && $3 <= ${MAX_COMMIT_BYTES} { print $1 }' /tmp/sizes - |
  git cat-file --batch >/tmp/objects
git rev-list --objects --all --reflog --missing=allow-any --filter=object:type=blob >/tmp/paths`;

/** A stored file or a commit's message. Of a file that cannot be a secret, only the path is read. */
export interface Remnant {
  folder: string;
  name: string;
  path?: string;
  content?: Buffer;
}

/** A repository can make git run any command, so git reads it only in a sandbox, and its output is untrusted. */
export async function* readHistory(
  sandbox: Sandbox,
  workspace: Workspace,
  folders: readonly string[],
  sizes: ReadonlySet<number>,
): AsyncGenerator<Remnant> {
  await restoreAsLeft(sandbox, WORKSPACE, workspace);
  await sandbox.upload([inlineFile("/tmp/sizes", `${[0, ...sizes].join("\n")}\n`)]);
  for (const folder of folders) {
    const { exitCode, stderr } = await sandbox.run(
      { argv: ["bash", "-c", EXPORT, "bash", `${WORKSPACE}/${folder}`], cwd: "/" },
      AbortSignal.timeout(TIMEOUT_MS),
    );
    if (exitCode !== 0) throw new UnitError("sandbox", `git cannot read ${folder}: ${stderr.text.trim()}`);
    const read = async (path: string) => {
      const bytes = (await sandbox.readFile(path, MAX_BYTES)) ?? Buffer.alloc(0);
      if (bytes.length < MAX_BYTES) return bytes;
      throw new UnitError("sandbox", `${folder} has over 256 MB of history to search. Use a shallow clone.`);
    };
    const listing = (await read("/tmp/paths")).toString().matchAll(/^(\w+) (.+)$/gm);
    const paths = new Map(listing.map(([, id = "", path = ""]) => [id, path]));
    const nameOf = (id: string, type: string) => `${paths.get(id) ?? `the ${type}`} (${id.slice(0, 10)})`;

    for (const { id, type, content } of objectsIn(await read("/tmp/objects"))) {
      const text = type === "commit" ? content.subarray(content.indexOf("\n\n") + 2) : content;
      yield { folder, name: nameOf(id, type), path: paths.get(id), content: text };
      paths.delete(id);
    }
    for (const [id, path] of paths) yield { folder, name: nameOf(id, "blob"), path };
  }
}

/** The output of `git cat-file --batch`. */
function* objectsIn(batch: Buffer): Generator<{ id: string; type: string; content: Buffer }> {
  for (let offset = 0; offset < batch.length; ) {
    const start = batch.indexOf("\n", offset) + 1;
    const [, id, type, size] = /^(\w+) (\w+) (\d+)\n$/.exec(batch.toString("latin1", offset, start)) ?? [];
    if (!id || !type) throw new UnitError("sandbox", "git listed an object that it cannot read.");
    yield { id, type, content: batch.subarray(start, start + Number(size)) };
    offset = start + Number(size) + 1;
  }
}
