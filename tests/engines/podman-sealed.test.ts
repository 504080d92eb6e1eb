import assert from "node:assert/strict";
import { test } from "node:test";
import { inlineFile } from "../../src/catalog/files/files.ts";
import { connectToDocker } from "../../src/sandbox/docker/engine.ts";
import { DockerImages } from "../../src/sandbox/images/docker-images.ts";
import { startSite } from "../network/sites.ts";
import { usePodman } from "./podman.ts";

await usePodman({ isRootless: false });
delete process.env.MATRIX_TRUST_BUILDS;

test("on Podman, a Dockerfile from outside is built with no network, and refused if it needs one", async () => {
  using site = await startSite((_, response) => response.end());
  const { docker } = await connectToDocker();
  const check = (command: string) => {
    const dockerfile = `ARG MATRIX_BASE_IMAGE\nFROM $MATRIX_BASE_IMAGE\nRUN ${command}`;
    const image = { context: [inlineFile("Dockerfile", dockerfile)] };
    return new DockerImages(docker).checkBuilds([{ source: "task.yaml", image }]);
  };
  const connect = `bash -c ': < /dev/tcp/${site.authority.replace(":", "/")}'`;
  await assert.rejects(check(connect), /(refused|unreachable).*--allow-build-network/s);
  await assert.rejects(check("echo 'Could not resolve host'"), /A step went on/);

  await check("touch /offline");
  const tags = (await docker.listImages()).flatMap(({ RepoTags }) => RepoTags ?? []);
  assert.match(tags.filter((tag) => tag.includes("matrix/task:")).join(), /^[\w./]+:[0-9a-f]{16}$/);
});
