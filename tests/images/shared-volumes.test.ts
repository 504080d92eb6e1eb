import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { type TestContext, test } from "node:test";
import { inlineFile } from "../../src/catalog/files/files.ts";
import { DEFAULT_RESOURCES } from "../../src/catalog/tasks/task.ts";
import { OWNER_LABEL, sharedVolumeOf } from "../../src/sandbox/docker/container-options.ts";
import { connectToDocker } from "../../src/sandbox/docker/engine.ts";
import { openDocker } from "../../src/sandbox/docker/open.ts";
import { PREFIX_DIR } from "../../src/sandbox/layout.ts";
import type { SandboxBackend, SandboxImage } from "../../src/sandbox/sandbox.ts";
import { until } from "../support/containers.ts";
import { defaultImageName } from "../support/images.ts";

const { docker } = await connectToDocker();
const backend = await openDocker(randomUUID());
const plain = await backend.images.sandboxImage(undefined);

async function build(t: TestContext, script: string, files: Record<string, string> = {}): Promise<SandboxImage> {
  const Dockerfile = `FROM ${await defaultImageName()}\nCOPY . /usr/local/bin\nRUN : ${randomUUID()}; ${script}`;
  const context = Object.entries({ Dockerfile, ...files }).map(([path, content]) => inlineFile(path, content));
  const image = await backend.images.sandboxImage({ context });
  t.after(async () => {
    await Promise.allSettled([
      docker.getVolume(sharedVolumeOf(image.id)).remove(),
      docker.getImage(image.name).remove(),
    ]);
  });
  return image;
}

/** A prefix with one file, whose `cp` runs this script after each copy. The volume is then `$3`. */
async function withPrefix(t: TestContext, afterCopy: string): Promise<SandboxImage> {
  const script = `chmod +x /usr/local/bin/cp; mkdir ${PREFIX_DIR}; echo ours >${PREFIX_DIR}/file`;
  const { name, id } = await build(t, script, { cp: `#!/bin/sh\n/bin/cp "$@"\n${afterCopy}` });
  return { ...plain, prefix: { name, id } };
}

async function printed(runner: SandboxBackend, image: SandboxImage, script: string): Promise<string> {
  await using sandbox = await runner.start({ image, resources: DEFAULT_RESOURCES });
  return (await sandbox.run({ argv: ["/bin/sh", "-c", script], cwd: PREFIX_DIR })).stdout.text.trim();
}

test("runners that race make one copy of a prefix, and later ones use it until it is pruned", async (t) => {
  const image = await withPrefix(t, 'sleep 0.5; cat /proc/sys/kernel/random/uuid >>"$3/copies"');
  const copiesSeenBy = (runner: SandboxBackend) => printed(runner, image, "cat copies");
  const runners = await Promise.all([1, 2, 3].map(() => openDocker(randomUUID())));
  const [first = "", ...others] = await Promise.all(runners.map(copiesSeenBy));
  assert.match(first, /^[\da-f-]{36}$/);
  assert.deepEqual([...others, await copiesSeenBy(backend)], [first, first, first]);

  await docker.getVolume(sharedVolumeOf(image.prefix?.id ?? "")).remove();
  const linked = `rm -r /opt; mkdir /srv/opt; ln -s srv/opt /opt; mkdir -p ${PREFIX_DIR}`;
  const planted = await build(t, `${linked}; echo theirs | tee ${PREFIX_DIR}/file ${PREFIX_DIR}/extra`);
  assert.equal(await printed(backend, { ...planted, prefix: image.prefix }, "ls; cat file"), "copies\nfile\nours");
});

test("a copy that is killed halfway is given to no sandbox, and is made anew", async (t) => {
  const image = await withPrefix(t, 'echo torn >"$3/torn"; sleep 1.5; rm "$3/torn"; echo once >>"$3/copies"');
  const owner = randomUUID();
  const runner = await openDocker(owner);
  await runner.start({ image: plain, resources: DEFAULT_RESOURCES }).then((sandbox) => sandbox[Symbol.asyncDispose]());
  const failed = assert.rejects(printed(runner, image, "ls"), { cause: "sandbox", message: /into a volume failed/ });
  const filters = { label: [`${OWNER_LABEL}=${owner}`] };
  await until(async () => {
    const [running] = await docker.listContainers({ filters });
    const filler = running && docker.getContainer(running.Id);
    const torn = await filler?.infoArchive({ path: "/opt/matrix/volumes/torn" }).catch(() => undefined);
    return torn?.resume() && filler?.kill().then(() => true);
  });
  await failed;
  assert.equal(await printed(runner, image, "ls; cat copies"), "copies\nfile\nonce");
  assert.deepEqual(await docker.listContainers({ all: true, filters }), []);
});
