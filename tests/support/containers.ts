import { setTimeout as sleep } from "node:timers/promises";
import Docker from "dockerode";
import { RunFolder } from "../../src/results/run-folder.ts";
import { ownerOf } from "../../src/results/run-lock.ts";
import { MONITOR_LABEL, OWNER_LABEL } from "../../src/sandbox/docker/container-options.ts";
import { clientOptions, findDockerEndpoint } from "../../src/sandbox/docker/endpoint.ts";
import type { Project } from "./project.ts";

/** It connects at its first use, so that a test which makes none needs no engine. */
export const docker = new Docker(clientOptions(findDockerEndpoint()));

export function containersOf(project: Project, run: string) {
  const owner = ownerOf(new RunFolder(`${project.path}/results`, run));
  return docker.listContainers({ all: true, filters: { label: [`${OWNER_LABEL}=${owner}`] } });
}

export async function sandboxesOf(project: Project, run: string) {
  return (await containersOf(project, run)).filter(({ Labels }) => !(MONITOR_LABEL in Labels));
}

export async function until(condition: () => unknown, limitMs = 60_000): Promise<void> {
  const deadline = Date.now() + limitMs;
  while (!(await condition())) {
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${condition}`);
    await sleep(20);
  }
}
