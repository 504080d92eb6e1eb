/** Pulls from a real registry that demands a password. */
import assert from "node:assert/strict";
import { hash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { execa } from "execa";
import { inlineFile } from "../../src/catalog/files/files.ts";
import { packFiles } from "../../src/sandbox/archive.ts";
import { connectToDocker, nativePlatformOf } from "../../src/sandbox/docker/engine.ts";
import { DockerImages } from "../../src/sandbox/images/docker-images.ts";
import { pullImage } from "../../src/sandbox/images/engine.ts";
import { PLATFORMS } from "../../src/sandbox/images/pinned-packages.ts";
import { basicAuth, dockerConfig } from "../images/docker-config.ts";
import { Project } from "../support/project.ts";

const PASSWORD = randomUUID();
const TYPE = "application/vnd.docker";

const { docker } = await connectToDocker();
const native = await nativePlatformOf(docker);
const foreign = PLATFORMS.find((platform) => platform !== native) as string;
const host = await startRegistry();
const SAVED = { auths: { [host]: { auth: basicAuth(PASSWORD) } } };

const made: string[] = [];
after(async () => {
  for (const name of made.reverse())
    await docker
      .getImage(name)
      .remove()
      .catch(() => {});
});
const newImages = () => new DockerImages(docker, ({ image }) => /^matrix\/default/.test(image) || made.push(image));
const platformOf = async (name: string) => `linux/${(await docker.getImage(name).inspect()).Architecture}`;

async function startRegistry(): Promise<string> {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const addr = `127.0.0.1:${(probe.address() as AddressInfo).port}`;
  await probe[Symbol.asyncDispose]();
  const bcrypt = await execa("perl", ["-e", 'print crypt($ARGV[0], q($2b$04$) . "." x 22)', PASSWORD]);
  const { path } = new Project({
    htpasswd: `ann:${bcrypt.stdout}\n`,
    "registry.yaml": {
      version: 0.1,
      storage: { inmemory: {} },
      http: { addr },
      auth: { htpasswd: { realm: "tests", path: "htpasswd" } },
    },
  });
  const server = execa("docker-registry", ["serve", join(path, "registry.yaml")], { cwd: path, reject: false });
  after(() => server.kill());
  while (!(await fetch(`http://${addr}/v2/`).catch(() => false))) await sleep(100);
  return addr;
}

/** Publishes a new image for each platform under one name. Its shell is no program, so no emulator runs it either. */
async function publish(...platforms: string[]): Promise<string> {
  const repository = randomUUID();
  const send = async (method: string, url: string, body?: Buffer, type = "application/octet-stream") => {
    const headers = { authorization: `Basic ${basicAuth(PASSWORD)}`, "content-type": type };
    const response = await fetch(new URL(url, `http://${host}/v2/${repository}/`), {
      method,
      headers,
      body: body && new Uint8Array(body),
    });
    assert.ok(response.ok, await response.text());
    return response;
  };
  const describe = (mediaType: string, body: Buffer) => ({
    mediaType,
    size: body.length,
    digest: `sha256:${hash("sha256", body)}`,
  });
  const blob = async (type: string, body: Buffer) => {
    const { headers } = await send("POST", "blobs/uploads/");
    await send("PUT", `${headers.get("location")}&digest=${describe(type, body).digest}`, body);
    return describe(type, body);
  };
  const manifest = async (mediaType: string, fields: object, tag: string) => {
    const body = Buffer.from(JSON.stringify({ schemaVersion: 2, mediaType, ...fields }));
    await send("PUT", `manifests/${tag}`, body, mediaType);
    return describe(mediaType, body);
  };

  const manifests = [];
  for (const [os, architecture = ""] of platforms.map((platform) => platform.split("/"))) {
    const layer = await buffer(packFiles([inlineFile("bin/sh", randomUUID(), 0o755)]));
    const rootfs = { type: "layers", diff_ids: [describe("", layer).digest] };
    const config = await blob(
      `${TYPE}.container.image.v1+json`,
      Buffer.from(JSON.stringify({ os, architecture, config: {}, rootfs, history: [{}] })),
    );
    const layers = [await blob(`${TYPE}.image.rootfs.diff.tar.gzip`, gzipSync(layer))];
    const described = await manifest(`${TYPE}.distribution.manifest.v2+json`, { config, layers }, architecture);
    manifests.push({ ...described, platform: { os, architecture } });
  }
  await manifest(`${TYPE}.distribution.manifest.list.v2+json`, { manifests }, "latest");
  made.push(`${host}/${repository}`);
  return `${host}/${repository}`;
}

test("an image is pulled with the login of the config file or of a credential helper, and not without", async () => {
  const helper = `#!/bin/sh\n[ "$1 $(cat)" = "get ${host}" ] && echo '{"Username":"ann","Secret":"${PASSWORD}"}'`;
  for (const config of [SAVED, { credHelpers: { [host]: "tests" } }, { credsStore: "tests" }]) {
    using _ = dockerConfig(config, { "bin/docker-credential-tests": helper });
    const name = await publish(native, foreign);
    await pullImage(docker, name);
    assert.equal(await platformOf(name), native);
  }
  const name = await publish(native);
  using _ = dockerConfig({});
  await assert.rejects(pullImage(docker, name), /asks for a login/);
  using _wrong = dockerConfig({ auths: { [host]: { auth: basicAuth("wrong") } } });
  await assert.rejects(pullImage(docker, name), /refused your login/);
});

test("a Dockerfile starts from a private image, and nothing of the login is in the result", async () => {
  using _ = dockerConfig(SAVED);
  const context = [inlineFile("Dockerfile", `FROM ${await publish(native)}\nENV MARK=built`)];
  const { id, env } = await newImages().sandboxImage({ context });
  assert.equal(env.MARK, "built");
  const kept = JSON.stringify([await docker.getImage(id).inspect(), await docker.getImage(id).history()]);
  assert.ok(!kept.includes(PASSWORD) && !kept.includes(basicAuth(PASSWORD)));
});

test("an image for another platform gets the base image for that one, or an error that says what is missing", async (t) => {
  using _ = dockerConfig(SAVED);
  const name = await publish(foreign);
  const context = [inlineFile("Dockerfile", `FROM ${name}\nENV MARK=built`)];
  const { MATRIX_BASE_IMAGE = "" } = process.env;
  t.after(() => Object.assign(process.env, { MATRIX_BASE_IMAGE }));

  const both = await publish(native, foreign);
  process.env.MATRIX_BASE_IMAGE = both;
  const asking = [
    inlineFile("Dockerfile", `FROM --platform=${foreign} ${await publish(native, foreign)}\nENV MARK=built`),
  ];
  for (const image of [{ name }, { context }, { context: asking }]) {
    await assert.rejects(newImages().sandboxImage(image), new RegExp(`cannot run programs for ${foreign}.*qemu`));
  }
  const copy = made.find((image) => image.startsWith("matrix/variant:")) as string;
  assert.deepEqual(await Promise.all([name, copy, both].map(platformOf)), [foreign, foreign, native]);

  process.env.MATRIX_BASE_IMAGE = await publish(native);
  await assert.rejects(newImages().sandboxImage({ name }), new RegExp(`Set MATRIX_BASE_IMAGE to .* for ${foreign}`));
});
