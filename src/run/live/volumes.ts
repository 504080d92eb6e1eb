import { posix } from "node:path";
import { type FileEntry, filesUnder } from "../../catalog/files/files.ts";
import { isRoot } from "../../catalog/tasks/dockerfile.ts";
import type { BoundFile, Environment, Mount, Volume } from "../../catalog/tasks/task.ts";
import { BOUND_FILES_DIR, VOLUMES_DIR } from "../../sandbox/layout.ts";
import type { Sandbox, SandboxVolume } from "../../sandbox/sandbox.ts";
import { UnitError } from "../../support/errors.ts";
import { chore, describeFailure } from "./commands.ts";

/** No kill frees what an agent leaves in a tmpfs, so it must never be enough to starve the guest. */
const TMPFS_SHARE_OF_MEMORY = 0.25;

const KEEP_COPY =
  '[ -e "$2" ] || { mkdir -p "$(dirname "$2")" && if [ -f "$1" ]; then cp -p "$1" "$2"; else : > "$2"; fi; }';
const LINK = 'mkdir -p "$(dirname "$1")" && ln -sfn "$2" "$1"';

/** Where the runner writes to a volume. The container counts as in a `SandboxVolume`. */
interface Entrance {
  container: number;
  path: string;
}

export function sandboxVolumesOf(environment: Environment): SandboxVolume[] {
  const mostBytes = Math.floor(environment.resources.memoryMb * 2 ** 20 * TMPFS_SHARE_OF_MEMORY);
  return (environment.volumes ?? []).map((volume) => {
    const mounts = volume.mounts.map(({ service, ...mount }) => ({
      ...mount,
      container: containerIndexOf(environment, service),
    }));
    return {
      mounts: usesFiller(environment, volume) ? [...mounts, entranceOf(environment, volume)] : mounts,
      startsEmpty: volume.files !== undefined,
      memoryBytes: volume.memory && Math.min(volume.memory.bytes || mostBytes, mostBytes),
    };
  });
}

/** Whether the sandbox needs one more sidecar, after its services, to fill volumes that none of them can write to. */
export function needsFiller(environment: Environment): boolean {
  return (environment.volumes ?? []).some((volume) => usesFiller(environment, volume));
}

/** Copies the task's files to where it binds them. Call it before any of the task's commands runs. */
export async function fillVolumes(sandbox: Sandbox, environment: Environment): Promise<void> {
  const { volumes = [], boundFiles = [], services = [] } = environment;
  const containerAt = (index: number) => sandbox.sidecars[index - 1] ?? sandbox;
  const containerOf = ({ service }: Mount) => containerAt(containerIndexOf(environment, service));
  // On its author's machine, what is bound belongs to the one who is meant to write to it.
  const handOver = async (mounts: readonly Mount[]) => {
    const [owner, ...others] = mounts.flatMap((mount) => {
      const container = containerOf(mount);
      const named = mount.service ? services.find(({ name }) => name === mount.service)?.user : environment.user;
      const user = named ?? container.image.user;
      // Root can write to what any user owns.
      return user && !isRoot(user) && !mount.readOnly ? { container, user, path: mount.path } : [];
    });
    if (!owner) return;
    await chore(owner.container, 'chown -Rh "$@"', owner.user, owner.path);
    if (others.length > 0) await chore(owner.container, 'chmod -R a+rwX "$1"', owner.path);
  };

  for (const volume of volumes) {
    const { container, path } = entranceOf(environment, volume);
    if (volume.memory?.mode) await mustDo(containerAt(container), 'chmod "$@"', volume.memory.mode, path);
    if (!volume.files) continue;
    await containerAt(container).upload(filesUnder(path, volume.files));
    await handOver(volume.mounts);
  }

  for (const bound of boundFiles) {
    let { path } = bound;
    const around = volumeAround(environment, bound);
    if (around) {
      // The volume's other containers must not see the file. So the volume gets a link, which each follows to its own.
      const { volume, inner } = around;
      const entrance = entranceOf(environment, volume);
      path = `${BOUND_FILES_DIR}/${volumes.indexOf(volume)}/${inner}`;
      for (const mount of volume.mounts) await mustDo(containerOf(mount), KEEP_COPY, `${mount.path}/${inner}`, path);
      await mustDo(containerAt(entrance.container), LINK, `${entrance.path}/${inner}`, path);
    }
    await containerOf(bound).upload([copyAt(path, bound)]);
    await handOver([{ ...bound, path }]);
  }
}

function containerIndexOf({ services = [] }: Environment, service: string | undefined): number {
  return services.findIndex(({ name }) => name === service) + 1;
}

/** A mount of the task's own that is writable and has no other inside it, or else one in the filler. */
function entranceOf(environment: Environment, volume: Volume): Entrance {
  const { volumes = [], services = [] } = environment;
  const isWhole = (mount: Mount) => !volumes.some(({ mounts }) => mounts.some((other) => isInside(other, mount)));
  const own = volume.mounts.find((mount) => volume.memory || (!mount.readOnly && isWhole(mount)));
  if (own) return { container: containerIndexOf(environment, own.service), path: own.path };
  return { container: services.length + 1, path: `${VOLUMES_DIR}/filling/${volumes.indexOf(volume)}` };
}

function usesFiller(environment: Environment, volume: Volume): boolean {
  const { boundFiles = [], services = [] } = environment;
  const isWritten = volume.files || boundFiles.some((bound) => volumeAround(environment, bound)?.volume === volume);
  return Boolean(isWritten) && entranceOf(environment, volume).container > services.length;
}

/** The innermost volume that a bound file lies in, and its path there. */
function volumeAround({ volumes = [] }: Environment, bound: BoundFile) {
  return volumes
    .flatMap((volume) =>
      volume.mounts.flatMap((mount) =>
        isInside(bound, mount) ? { volume, inner: posix.relative(mount.path, bound.path) } : [],
      ),
    )
    .sort((a, b) => a.inner.length - b.inner.length)[0];
}

function isInside(inner: Mount, outer: Mount): boolean {
  return inner.service === outer.service && inner.path.startsWith(`${outer.path}/`);
}

function copyAt(path: string, { file, readOnly }: BoundFile): FileEntry {
  return readOnly && file.type !== "link" ? { ...file, path, mode: file.mode & ~0o222 } : { ...file, path };
}

async function mustDo(container: Sandbox, script: string, ...args: string[]): Promise<void> {
  const result = await chore(container, script, ...args);
  if (result.exitCode !== 0) throw new UnitError("sandbox", `filling a volume ${describeFailure(result)}`);
}
