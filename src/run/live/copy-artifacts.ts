import { writeFile } from "node:fs/promises";
import { join, posix } from "node:path";
import { MAX_WORKSPACE_BYTES } from "../../catalog/tasks/limits.ts";
import type { Apart } from "../../catalog/tasks/task.ts";
import { restoreFolder } from "../../grade/script/restore.ts";
import { TarSource } from "../../grade/workspace/tar-entries.ts";
import { Workspace } from "../../grade/workspace/workspace.ts";
import { EMPTY_ARCHIVE } from "../../guest/protocol.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { chore, runWithin } from "./commands.ts";
import type { LiveUnit } from "./live-unit.ts";

/** A single file travels in a folder of its own. */
const PARCEL = "/opt/matrix/parcel";
const PACK = `rm -rf ${PARCEL}; if [ -d "$1" ]; then echo folder; elif [ -f "$1" ]; then mkdir ${PARCEL} && cp -Lp "$1" ${PARCEL}/ && echo file; fi`;
const UNPACK = `mkdir -p "$(dirname "$1")"; mv -f "${PARCEL}/$(basename "$1")" "$1"`;
const EXCLUDE =
  'cd "$1" && shift && for name; do find . -mindepth 1 \\( -name "$name" -o -path "./$name" \\) -prune -exec rm -rf {} +; done';

/** An artifact that waits on the host. */
interface Parcel {
  path: string;
  isFile: boolean;
  exclude: readonly string[];
  archive: string;
}

/** Copies paths out of the unit's containers, into a scratch folder. */
export async function packArtifacts(live: LiveUnit, apart: Apart | undefined, scratch: string): Promise<Parcel[]> {
  const { workspace, env } = live.environment;
  for (const { command, service, user, timeoutSeconds } of apart?.collect ?? []) {
    const container = live.containerOf(service);
    const setting = service ? { cwd: container.image.workdir ?? "/" } : { cwd: workspace, env, user: live.imageUser };
    await runWithin(container, { ...setting, ...(user && { user }), argv: ["/bin/sh", "-c", command] }, timeoutSeconds);
  }

  const parcels: Parcel[] = [];
  for (const { service, exclude = [], ...artifact } of apart?.artifacts ?? []) {
    const source = live.containerOf(service);
    const path = posix.resolve(workspace, artifact.path);
    const kind = (await chore(source, PACK, path)).stdout.text.trim();
    if (!kind) continue;
    const parcel = { path, isFile: kind === "file", exclude, archive: join(scratch, `${parcels.length}.tar`) };
    await saveArchive(source, folderOf(parcel), parcel.archive);
    parcels.push(parcel);
  }
  return parcels;
}

/** Puts each at its own path in another sandbox. Test hooks, special files and links that lead out stay behind. */
export async function unpackArtifacts(parcels: readonly Parcel[], destination: Sandbox): Promise<void> {
  for (const parcel of parcels) {
    const { path, isFile, exclude, archive } = parcel;
    using files = new Workspace(new TarSource(archive), folderOf(parcel));
    await restoreFolder(destination, folderOf(parcel), files);
    if (isFile) await chore(destination, UNPACK, path);
    else if (exclude.length > 0) await chore(destination, EXCLUDE, path, ...exclude);
  }
}

/** One that is over the limit of a workspace is saved as empty. */
async function saveArchive(sandbox: Sandbox, folder: string, path: string): Promise<void> {
  let bytes = 0;
  async function* cappedArchive() {
    for await (const chunk of sandbox.archive(folder)) {
      bytes += chunk.length;
      if (bytes > MAX_WORKSPACE_BYTES) return;
      yield chunk;
    }
  }
  await writeFile(path, cappedArchive());
  if (bytes > MAX_WORKSPACE_BYTES) await writeFile(path, EMPTY_ARCHIVE);
}

function folderOf({ isFile, path }: Parcel): string {
  return isFile ? PARCEL : path;
}
