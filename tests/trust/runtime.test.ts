import assert from "node:assert/strict";
import { test } from "node:test";
import { DEFAULT_RESOURCES } from "../../src/catalog/tasks/task.ts";
import { DockerBackend } from "../../src/sandbox/docker/backend.ts";
import { connectToDocker } from "../../src/sandbox/docker/engine.ts";
import { DockerImages } from "../../src/sandbox/images/docker-images.ts";

test("under gVisor, a task with side services is an error rather than a zero", async () => {
  const engine = await connectToDocker();
  const backend = new DockerBackend(engine, new DockerImages(engine.docker), "tests", "runsc");
  const image = { name: "never-started", id: "never-started", platform: "linux/amd64", env: {} };
  await assert.rejects(backend.start({ image, sidecars: [image], resources: DEFAULT_RESOURCES }), {
    cause: "sandbox",
    message: /share no loopback/,
  });
});
