import type { ContainerCreateOptions } from "dockerode";
import type { ContainerMount } from "../containers.ts";
import { VOLUMES_DIR } from "../layout.ts";

/**
 * The engine removes a volume with the last of its containers, even if the runner has been killed, but only if they all
 * got it without naming it. Yet only by name can each put it at a path of its own. So each volume is made, with no name,
 * by a holder that never starts. Its users inherit it from there, out of the way, and mount it again by name.
 */
export interface HeldVolume {
  holder: string;
  name: string;
}

export function holderPathOf(volume: number): string {
  return `${VOLUMES_DIR}/${volume}`;
}

/** `held` has every volume that is not in memory, by its place in the spec. */
export function withMounts(
  options: ContainerCreateOptions,
  mounts: readonly ContainerMount[],
  held: ReadonlyMap<number, HeldVolume>,
  isPodman: boolean,
): ContainerCreateOptions {
  if (mounts.length === 0) return options;
  const onDisk = mounts.flatMap((mount) => {
    const found = held.get(mount.volume);
    return found ? { ...mount, ...found } : [];
  });
  const inMemory = mounts.filter(({ memoryBytes }) => memoryBytes);
  // Podman would otherwise fill a tmpfs from the image, and Docker refuses the option.
  const empty = isPodman ? ",notmpcopyup" : "";
  return {
    ...options,
    HostConfig: {
      ...options.HostConfig,
      VolumesFrom: [...new Set(onDisk.map(({ holder }) => `${holder}:ro`))],
      // These name volumes, not paths of the host. In `Mounts`, Podman ignores that one is to start empty.
      Binds: [
        ...(options.HostConfig?.Binds ?? []),
        ...onDisk.map(
          ({ name, path, readOnly, startsEmpty }) =>
            `${name}:${path}:${readOnly ? "ro" : "rw"}${startsEmpty ? ",nocopy" : ""}`,
        ),
      ],
      Tmpfs: Object.fromEntries(inMemory.map(({ path, memoryBytes }) => [path, `size=${memoryBytes}${empty}`])),
    },
  };
}
