import { mkdtempDisposable } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, posix } from "node:path";
import type { Apart } from "../../catalog/inspection.ts";
import { Redactor } from "../../gateway/redactor.ts";
import { restoreFolder } from "../../grade/script/restore.ts";
import { Workspace } from "../../grade/workspace/workspace.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { freezeWorkspace } from "../freeze.ts";
import { chore, runWithin } from "./commands.ts";
import type { Scene } from "./scene.ts";

/** A single file travels in a folder of its own. */
const PARCEL = "/opt/matrix/parcel";
const PACK = `rm -rf ${PARCEL}; if [ -d "$1" ]; then echo folder; elif [ -f "$1" ]; then mkdir ${PARCEL} && cp -Lp "$1" ${PARCEL}/ && echo file; fi`;
const UNPACK = `mkdir -p "$(dirname "$1")"; mv -f "${PARCEL}/$(basename "$1")" "$1"`;
const EXCLUDE =
  'cd "$1" && shift && for name; do find . -mindepth 1 \\( -name "$name" -o -path "./$name" \\) -prune -exec rm -rf {} +; done';

/** Copies paths to the same place in another sandbox. Test hooks, special files and links that lead out stay behind. */
export async function copyArtifacts(scene: Scene, apart: Apart | undefined, destination: Sandbox): Promise<void> {
  const { workspace, env } = scene.environment;
  for (const { command, service, user, timeoutSeconds } of apart?.collect ?? []) {
    const container = scene.containerOf(service);
    const setting = service ? { cwd: container.image.workdir ?? "/" } : { cwd: workspace, env, user: scene.imageUser };
    await runWithin(container, { ...setting, ...(user && { user }), argv: ["/bin/sh", "-c", command] }, timeoutSeconds);
  }

  await using scratch = await mkdtempDisposable(join(tmpdir(), "matrix-artifact-"));
  const archive = join(scratch.path, "artifact.tar");
  for (const { service, exclude = [], ...artifact } of apart?.artifacts ?? []) {
    const source = scene.containerOf(service);
    const path = posix.resolve(workspace, artifact.path);
    const kind = (await chore(source, PACK, path)).stdout.text.trim();
    if (!kind) continue;
    const folder = kind === "file" ? PARCEL : path;
    await freezeWorkspace(source, folder, archive, new Redactor([]));
    using files = new Workspace(archive, folder);
    await restoreFolder(destination, folder, files);
    if (kind === "file") await chore(destination, UNPACK, path);
    else if (exclude.length > 0) await chore(destination, EXCLUDE, path, ...exclude);
  }
}
