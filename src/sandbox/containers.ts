/** A sandbox's spec, container by container, as every back end needs it. */
import { GUEST_DIR, PREFIX_DIR } from "./layout.ts";
import type { ImageReference, SandboxImage, SandboxSpec, SandboxVolume } from "./sandbox.ts";

export interface ContainerSpec extends Pick<SandboxSpec, "image" | "resources" | "user" | "signal"> {
  mounts: ContainerMount[];
}

export interface ContainerMount extends Omit<SandboxVolume, "mounts"> {
  /** Its place among the spec's volumes. */
  volume: number;
  path: string;
  readOnly?: boolean;
}

/** A folder of one of our images, which a container gets read-only at the same path. */
export interface SharedFolder {
  name: "guest" | "prefix";
  source: ImageReference;
  path: string;
}

export function sharedFoldersOf({ guest, prefix }: SandboxImage): SharedFolder[] {
  const folders: SharedFolder[] = [{ name: "guest", source: guest, path: GUEST_DIR }];
  return prefix ? [...folders, { name: "prefix", source: prefix, path: PREFIX_DIR }] : folders;
}

/** The sandbox's own, and then its sidecars. */
export function containersOf(spec: SandboxSpec): [ContainerSpec, ...ContainerSpec[]] {
  const { image, resources, user, signal, sidecars = [], sidecarGpus = [], volumes = [] } = spec;
  const mountsOf = (index: number) =>
    volumes.flatMap(({ mounts, ...kind }, volume) =>
      mounts.flatMap(({ container, ...mount }) => (container === index ? { ...kind, ...mount, volume } : [])),
    );
  return [
    { image, resources, user, signal, mounts: mountsOf(0) },
    ...sidecars.map((image, index) => ({
      image,
      resources: { ...resources, gpus: sidecarGpus[index] },
      signal,
      mounts: mountsOf(index + 1),
    })),
  ];
}

/** The mounts through which a container's image may give an empty volume its first files. */
export function seedingMounts({ mounts }: ContainerSpec): ContainerMount[] {
  return mounts.filter(({ startsEmpty, memoryBytes }) => !startsEmpty && !memoryBytes);
}
