/** A sandbox's spec, container by container, as every back end needs it. */
import type { SandboxSpec, SandboxVolume } from "./sandbox.ts";

export interface ContainerSpec extends Pick<SandboxSpec, "image" | "resources" | "user" | "signal"> {
  mounts: ContainerMount[];
}

export interface ContainerMount extends Omit<SandboxVolume, "mounts"> {
  /** Its place among the spec's volumes. */
  volume: number;
  path: string;
  readOnly?: boolean;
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
