import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";
import { inlineFile } from "../../src/catalog/files/files.ts";
import { DEFAULT_RESOURCES, type TaskImage } from "../../src/catalog/tasks/task.ts";
import { packFiles } from "../../src/sandbox/archive.ts";
import { connectToDocker } from "../../src/sandbox/docker/engine.ts";
import { openDocker } from "../../src/sandbox/docker/open.ts";
import { DockerImages } from "../../src/sandbox/images/docker-images.ts";
import type { SandboxImage } from "../../src/sandbox/sandbox.ts";
import { busyboxDockerfile } from "../support/images.ts";
import { Project } from "../support/project.ts";

const { docker } = await connectToDocker();
const backend = await openDocker(randomUUID());
const BUSYBOX = await busyboxDockerfile();

// Other tests count on the guest and the host's certificates, so these must not be among what is made and removed here.
await backend.images.sandboxImage({ context: [inlineFile("Dockerfile", BUSYBOX)] });

const made: string[] = [];
after(async () => {
  for (const name of new Set(made.reverse()))
    await docker
      .getImage(name)
      .remove()
      .catch(() => {});
});

/** As a new command would see the engine: with nothing remembered. */
function newCommand() {
  const built: string[] = [];
  const images = new DockerImages(docker, ({ image, state }) => {
    if (state !== "started") return;
    built.push(image.replace(/:[0-9a-f]+$/, ""));
    made.push(image);
  });
  return { images, built };
}

const contextOf = (dockerfile: string, files: Record<string, string> = {}): TaskImage => ({
  context: Object.entries({ Dockerfile: dockerfile, ...files }).map(([path, content]) => inlineFile(path, content)),
});

async function printed(image: SandboxImage, script: string): Promise<string> {
  await using sandbox = await backend.start({ image, resources: DEFAULT_RESOURCES });
  const { stdout, stderr } = await sandbox.run({ argv: ["/bin/sh", "-c", script], cwd: "/" });
  return stdout.text + stderr.text;
}

async function withVariable<Result>(name: string, value: string, work: () => Promise<Result>): Promise<Result> {
  const { env } = process;
  process.env = { ...env, [name]: value };
  return work().finally(() => {
    process.env = env;
  });
}

test("the default image has the promised commands, and none of ours on its PATH", async () => {
  const image = await newCommand().images.sandboxImage(undefined);
  const script =
    "for name in sh bash python3 curl git node tini patchelf; do command -v $name >/dev/null && echo $name; done";
  assert.equal(await printed(image, script), "sh\nbash\npython3\ncurl\ngit\n");
});

test("an image of busybox alone keeps its variables and user, and is built once however many ask", async () => {
  const dockerfile = `${BUSYBOX}\nENV SUM=1+1=2 UNIQUE=${randomUUID()}\nUSER 1234`;
  const { images, built } = newCommand();
  const [image] = await Promise.all([
    images.sandboxImage(contextOf(dockerfile)),
    images.sandboxImage(contextOf(dockerfile)),
  ]);
  assert.deepEqual(
    built.filter((name) => name !== "matrix/certificates"),
    ["matrix/task"],
  );
  assert.equal(await printed(image, "echo $SUM $(id -u); ls /lib /usr 2>/dev/null"), "1+1=2 1234\n");

  const second = newCommand();
  assert.deepEqual(await second.images.sandboxImage(contextOf(dockerfile)), image);
  assert.deepEqual(second.built, []);
});

test("a task's build sees the host's certificates, and its image keeps no trace of them", async () => {
  const marker = `# ${randomUUID()}`;
  const bundle = join(new Project({ "ca.pem": marker }).path, "ca.pem");
  const dockerfile = `\ufeff${BUSYBOX}\nCOPY . /context\nrun echo \\\n  run && grep -q '${marker}' "$SSL_CERT_FILE"\n`;
  const task = contextOf(dockerfile.replaceAll("\n", "\r\n"), { "data.txt": "" });
  const image = await withVariable("NODE_EXTRA_CA_CERTS", bundle, () => newCommand().images.sandboxImage(task));
  assert.deepEqual(Object.keys(image.env), ["PATH"]);
  assert.equal(await printed(image, "find / -xdev -name '*.pem'; ls /context"), "Dockerfile\ndata.txt\n");
});

test("a task's .dockerignore keeps files out of its image", async () => {
  const files = { ".dockerignore": "*.key\n!public.key\n", "answer.key": "", "public.key": "" };
  const image = await newCommand().images.sandboxImage(contextOf(`${BUSYBOX}\nCOPY . /context`, files));
  assert.equal(await printed(image, "ls /context"), "Dockerfile\npublic.key\n");
});

test("a task's Dockerfile can start from the base of the default image", async () => {
  const task = contextOf("ARG MATRIX_BASE_IMAGE\nFROM $MATRIX_BASE_IMAGE\nRUN echo built >/note");
  assert.equal(await printed(await newCommand().images.sandboxImage(task), "cat /note"), "built\n");
});

test("a name that comes to mean another image gives another sandbox, with nothing built on it", async () => {
  const name = `matrix/test:${randomUUID()}`;
  made.push(name);
  for (const version of ["1", "2"]) {
    const source = await newCommand().images.sandboxImage(contextOf(`${BUSYBOX}\nENV VERSION=${version}`));
    await docker.getImage(source.id).tag({ repo: "matrix/test", tag: name.split(":")[1] });
    const { images, built } = newCommand();
    const named = await images.sandboxImage({ name });
    assert.deepEqual([named.id, named.env.VERSION, built], [source.id, version, []]);
  }
});

test("a failed build is an image error that shows the end of its log, and is tried once", async () => {
  const { images, built } = newCommand();
  const dockerfile = `${BUSYBOX}\nRUN seq 10000; echo "no such $((6 * 7))"; exit 3`;
  for (const _ of [1, 2]) {
    await assert.rejects(images.sandboxImage(contextOf(dockerfile)), { cause: "image", message: /no such 42/ });
  }
  assert.equal(built.filter((name) => name === "matrix/task").length, 1);
});

test("an image for a platform on which no sandbox runs is refused", async () => {
  const task = { name: `matrix/test:${randomUUID()}` };
  made.push(task.name);
  const config = { os: "linux", architecture: "s390x", config: {}, rootfs: { type: "layers", diff_ids: [] } };
  const manifest = [{ Config: "config.json", RepoTags: [task.name], Layers: [] }];
  const files = [
    inlineFile("config.json", JSON.stringify(config)),
    inlineFile("manifest.json", JSON.stringify(manifest)),
  ];
  await text(await docker.loadImage(packFiles(files)));
  await assert.rejects(newCommand().images.sandboxImage(task), {
    message: /is for linux\/s390x\. .* linux\/amd64 or linux\/arm64/,
  });
});

test("a base image that cannot be pulled is an error that names MATRIX_BASE_IMAGE", async () => {
  await using registry = createServer((_, response) => response.writeHead(404).end()).listen(0, "127.0.0.1");
  await once(registry, "listening");
  const name = `127.0.0.1:${(registry.address() as AddressInfo).port}/absent`;
  await assert.rejects(
    withVariable("MATRIX_BASE_IMAGE", name, () => newCommand().images.sandboxImage(undefined)),
    { cause: "image", message: /Could not pull .*absent\. Set MATRIX_BASE_IMAGE/ },
  );
});
