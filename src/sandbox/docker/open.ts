import { InputError } from "../../support/errors.ts";
import { DockerImages } from "../images/docker-images.ts";
import { ImageLease } from "../images/lease.ts";
import type { SandboxBackend, SandboxEvent } from "../sandbox.ts";
import type { BackendSettings } from "../settings.ts";
import { DockerBackend } from "./backend.ts";
import { connectToDocker, type DockerEngine } from "./engine.ts";

export async function openDocker(
  owner: string,
  { runtime, project, allowBuildNetwork, trustBuilds }: BackendSettings = {},
  onEvent?: (event: SandboxEvent) => void,
): Promise<SandboxBackend> {
  const engine = await connectToDocker();
  if (runtime) await requireRuntime(engine, runtime);
  const lease = new ImageLease(engine.docker, owner, project);
  const images = new DockerImages(engine.docker, (build) => onEvent?.({ type: "build", ...build }), {
    allowBuildNetwork,
    trustBuilds,
    lease,
  });
  return new DockerBackend(engine, images, owner, runtime, lease);
}

async function requireRuntime({ docker, address }: DockerEngine, runtime: string): Promise<void> {
  const names = Object.keys((await docker.info()).Runtimes ?? {});
  if (names.includes(runtime)) return;
  throw new InputError(
    `--runtime: the engine at ${address} has no runtime "${runtime}". Add it to the engine, or choose among ${names.join(", ")}.`,
  );
}
