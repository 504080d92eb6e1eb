import type { ContainerCreateOptions, HostConfig } from "dockerode";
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
): ContainerCreateOptions {
  if (mounts.length === 0) return options;
  const onDisk = mounts.flatMap((mount) => {
    const found = held.get(mount.volume);
    return found ? { ...mount, ...found } : [];
  });
  const inMemory = mounts.filter(({ memoryBytes }) => memoryBytes);
  const storage = {
    VolumesFrom: [...new Set(onDisk.map(({ holder }) => `${holder}:ro`))],
    Mounts: onDisk.map(({ name, path, readOnly, startsEmpty }) => ({
      Type: "volume",
      Source: name,
      Target: path,
      ReadOnly: readOnly,
      VolumeOptions: { NoCopy: Boolean(startsEmpty) },
    })),
    Tmpfs: Object.fromEntries(inMemory.map(({ path, memoryBytes }) => [path, `size=${memoryBytes}`])),
  };
  // The library's types ask for options of a volume that the engine does not.
  return { ...options, HostConfig: { ...options.HostConfig, ...(storage as HostConfig) } };
}
