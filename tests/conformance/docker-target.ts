import { DEFAULT_RESOURCES } from "../../src/catalog/tasks/task.ts";
import { containerOptions, OWNER_LABEL } from "../../src/sandbox/docker/container-options.ts";
import { connectToDocker } from "../../src/sandbox/docker/engine.ts";
import { openDocker } from "../../src/sandbox/docker/open.ts";
import type { Target } from "./subject.ts";

/** The engine that this process's environment names. */
export async function dockerTarget(): Promise<Target> {
  const { docker } = await connectToDocker();
  const containers = (owner: string) =>
    docker.listContainers({ all: true, filters: { label: [`${OWNER_LABEL}=${owner}`] } });
  return {
    open: openDocker,
    count: async (owner) => (await containers(owner)).length,
    kill: async (owner) => docker.getContainer((await containers(owner))[0].Id).kill(),
    async abandon(owner, image) {
      await docker.createContainer(containerOptions({ image, resources: DEFAULT_RESOURCES }, owner));
    },
  };
}
