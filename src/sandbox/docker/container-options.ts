import type { ContainerCreateOptions } from "dockerode";
import { CAPABILITIES, sharedMemoryBytes } from "../confinement.ts";
import { sharedFoldersOf } from "../containers.ts";
import { GUEST_COMMAND } from "../guest-sandbox.ts";
import type { SandboxSpec } from "../sandbox.ts";

export const OWNER_LABEL = "matrix.owner";
/** On the one container of a run that only reads the engine's machine. */
export const MONITOR_LABEL = "matrix.monitor";

const CPU_PERIOD_MICROSECONDS = 100_000;

/** The volume that holds the guest or the prefix of this image. It is needed for as long as the image is. */
export function sharedVolumeOf(imageId: string): string {
  return `matrix-shared-${imageId.replace("sha256:", "").slice(0, 16)}`;
}

export function isSharedVolume(name: string): boolean {
  return /^matrix-shared-[\da-f]{16}$/.test(name);
}

/** With `host`, it is a sidecar on the loopback of that container, which has no other network. */
export function containerOptions(
  { image, resources }: SandboxSpec,
  owner: string,
  host?: string,
  runtime?: string,
): ContainerCreateOptions {
  const memoryBytes = resources.memoryMb * 2 ** 20;
  return {
    Image: image.id,
    platform: image.platform,
    Entrypoint: GUEST_COMMAND,
    Cmd: [],
    User: "0:0",
    WorkingDir: "/",
    Hostname: host ? undefined : "sandbox",
    Labels: { [OWNER_LABEL]: owner },
    Healthcheck: { Test: ["NONE"] },
    // The guest's stdin closes when the runner goes, however it goes. The guest then exits and the container is removed.
    OpenStdin: true,
    StdinOnce: true,
    AttachStdin: true,
    AttachStdout: true,
    AttachStderr: true,
    Tty: false,
    // Skips the engine's network set-up, which is half the cost of a container. Loopback stays.
    NetworkDisabled: !host,
    HostConfig: {
      NetworkMode: host ? `container:${host}` : "none",
      Runtime: runtime,
      AutoRemove: true,
      // Without `nocopy`, an empty volume would be given what the task's image has at that path.
      Binds: sharedFoldersOf(image).map(({ source, path }) => `${sharedVolumeOf(source.id)}:${path}:ro,nocopy`),
      // An engine set to add an init would take PID 1 from the guest.
      Init: false,
      // The channel carries prompts and files.
      LogConfig: { Type: "none", Config: {} },
      CapDrop: ["ALL"],
      CapAdd: CAPABILITIES,
      SecurityOpt: ["no-new-privileges"],
      // A quota, unlike NanoCpus, may exceed the host's cores, so a task written for a large host runs on a small one.
      CpuPeriod: CPU_PERIOD_MICROSECONDS,
      CpuQuota: Math.round(resources.cpus * CPU_PERIOD_MICROSECONDS),
      Memory: memoryBytes,
      MemorySwap: memoryBytes,
      ShmSize: sharedMemoryBytes(resources),
      PidsLimit: resources.processes,
      DeviceRequests: resources.gpus ? [{ Count: resources.gpus, Capabilities: [["gpu"]] }] : undefined,
    },
  };
}
