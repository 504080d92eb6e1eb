import { randomUUID } from "node:crypto";
import { statfsSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { inlineFile } from "../../../src/catalog/files/files.ts";
import { packFiles } from "../../../src/sandbox/archive.ts";
import { BUSYBOX } from "../../../src/sandbox/layout.ts";
import { FINISH, promptRunner, tasks } from "../../support/agents.ts";
import { until } from "../../support/containers.ts";
import { PrivateEngine, WITHOUT_PRIVATE_ENGINE } from "../../support/private-engine.ts";
import { type Files, Project } from "../../support/project.ts";
import { mountSmallDisk } from "./small-disk.ts";

export const MB = 2 ** 20;
/** On the loopback of the engine's own network. */
const REGISTRY = "127.0.0.1:5000";

export const WITHOUT_SMALL_ENGINE =
  WITHOUT_PRIVATE_ENGINE ||
  ((await execa("docker-registry", ["--version"], { reject: false })).failed && "it needs docker-registry");

/** An engine on a disk of its own, with a registry beside it. */
export async function startSmallEngine() {
  await using held = new AsyncDisposableStack();
  const settings = { version: 0.1, storage: { inmemory: {} }, http: { addr: REGISTRY }, log: { level: "error" } };
  const { path } = new Project({ "registry.yaml": settings });
  const diskPath = join(path, "disk");
  const disk = held.use(await mountSmallDisk(diskPath, 4096 * MB));
  const engine = held.use(await PrivateEngine.start({ "data-root": join(diskPath, "data") }));
  await engine.copyDefaultImage();

  const [enter = "", ...network] = engine.inItsNetwork;
  await execa(enter, [...network, "ip", "link", "set", "lo", "up"]);
  const registry = execa(enter, [...network, "docker-registry", "serve", join(path, "registry.yaml")], {
    reject: false,
  });
  held.defer(() => void registry.kill());
  let log = "";
  registry.stdout.on("data", (chunk) => (log += chunk));
  await until(async () => !(await execa({ reject: false })`${enter} ${network} curl http://${REGISTRY}/v2/`).failed);

  const docker = async (...args: string[]) => (await execa("docker", args, { env: engine.env })).stdout;
  const projects: Project[] = [];
  const projectWith = (files: Files) => {
    const project = Object.assign(new Project({ ...promptRunner(), ...files }), { env: engine.env });
    projects.push(project);
    return project;
  };
  const space = () => {
    const { blocks, bavail, bsize } = statfsSync(diskPath);
    return { used: (blocks - bavail) * bsize, free: bavail * bsize };
  };
  // The guest's volume takes its room at the first run.
  await projectWith(tasks({ first: FINISH })).expect(0, "run");
  const all = held.move();
  return {
    docker,
    projects,
    projectWith,
    space,
    leaveFree: (bytes: number) => disk.resize(space().used + bytes),
    images: async () => (await docker("images", "--format", "{{.Repository}}:{{.Tag}}")).split("\n"),
    /** Puts an image in the registry alone. Its shell is the guest's, and it shares no layer with any other. */
    async publish(repository: string, bytes: number): Promise<string> {
      const name = `${REGISTRY}/${repository}:1`;
      const shell = { path: "bin/sh", type: "link", target: BUSYBOX } as const;
      const input = packFiles([shell, inlineFile("id", randomUUID()), inlineFile("ballast", Buffer.alloc(bytes))]);
      await execa("docker", ["import", "-", name], { env: engine.env, input });
      await docker("push", name);
      await docker("rmi", name);
      return name;
    },
    /** Each pull downloads an image's settings and its one layer. */
    pullsOf: (repository: string) => log.split(`"GET /v2/${repository}/blobs/`).slice(1).length / 2,
    [Symbol.asyncDispose]: () => all.disposeAsync(),
  };
}
