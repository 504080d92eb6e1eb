import { setTimeout as sleep } from "node:timers/promises";
import { RunFolder } from "../../src/results/run-folder.ts";
import { ownerOf } from "../../src/results/run-lock.ts";
import { OWNER_LABEL } from "../../src/sandbox/docker/container-options.ts";
import { connectToDocker } from "../../src/sandbox/docker/engine.ts";
import type { Project } from "./project.ts";

export const { docker } = await connectToDocker();

export function containersOf(project: Project, run: string) {
  const owner = ownerOf(new RunFolder(`${project.path}/results`, run));
  return docker.listContainers({ all: true, filters: { label: [`${OWNER_LABEL}=${owner}`] } });
}

export async function until(condition: () => unknown, limitMs = 60_000): Promise<void> {
  const deadline = Date.now() + limitMs;
  while (!(await condition())) {
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${condition}`);
    await sleep(20);
  }
}
