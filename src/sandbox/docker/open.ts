import { DockerImages } from "../images/docker-images.ts";
import type { SandboxBackend } from "../sandbox.ts";
import { DockerBackend } from "./backend.ts";
import { connectToDocker } from "./engine.ts";

export async function openDocker(
  owner: string,
  onBuild?: ConstructorParameters<typeof DockerImages>[1],
): Promise<SandboxBackend> {
  const engine = await connectToDocker();
  return new DockerBackend(engine, new DockerImages(engine.docker, onBuild), owner);
}
