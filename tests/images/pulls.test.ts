import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { after, test } from "node:test";
import { inlineFile } from "../../src/catalog/files/files.ts";
import { connectToDocker } from "../../src/sandbox/docker/engine.ts";
import { DockerImages } from "../../src/sandbox/images/docker-images.ts";
import { registryOf } from "../../src/sandbox/images/registry-login.ts";
import { basicAuth, dockerConfig } from "./docker-config.ts";

// tests/engines/registry.test.ts pulls from a real registry.
const { docker } = await connectToDocker();

/** Asks for a login, and then says that its rate limit is reached. It notes each login that it is sent. */
async function limitedRegistry() {
  const logins = new Set<string>();
  const server = createServer(({ headers: { authorization } }, response) => {
    if (authorization) logins.add(authorization);
    const [status, code] =
      authorization === `Basic ${basicAuth("right")}` ? [429, "TOOMANYREQUESTS"] : [401, "UNAUTHORIZED"];
    response.writeHead(status, { "content-type": "application/json", "www-authenticate": 'Basic realm="tests"' });
    response.end(JSON.stringify({ errors: [{ code, message: "no" }] }));
  }).listen(0, "127.0.0.1");
  after(() => server.close());
  await once(server, "listening");
  return { host: `127.0.0.1:${(server.address() as AddressInfo).port}`, logins };
}

const pull = (name: string) => new DockerImages(docker).sandboxImage({ name });
const build = (...lines: string[]) =>
  new DockerImages(docker).sandboxImage({ context: [inlineFile("Dockerfile", lines.join("\n"))] });

test("an image's registry is told from its name", () => {
  const names = [
    "debian",
    "ann/app:1.2",
    "index.docker.io/ann/app",
    "localhost/app",
    "host:5000/a.b/app",
    "a.test/app",
  ];
  assert.deepEqual(names.map(registryOf), ["docker.io", "docker.io", "docker.io", "localhost", "host:5000", "a.test"]);
});

test("a rate limit and a refused login are named, and a login goes to its own registry alone", async () => {
  const [own, stale, other] = [await limitedRegistry(), await limitedRegistry(), await limitedRegistry()];
  using _ = dockerConfig({
    auths: { [own.host]: { auth: basicAuth("right") }, [stale.host]: { auth: basicAuth("old") } },
  });

  await assert.rejects(pull(`${own.host}/app`), { cause: "image", message: /rate limit of 127\S+ is reached\. Wait/ });
  await assert.rejects(pull(`${stale.host}/app`), /refused your login.*`docker login 127\S+` again/);
  await assert.rejects(pull(`${other.host}/toomanyrequests`), /asks for a login/);
  await assert.rejects(build(`FROM ${own.host}/app`, `COPY --from=${other.host}/app /a /a`), /rate limit/);
  assert.deepEqual([[...stale.logins], [...other.logins]], [[`Basic ${basicAuth("old")}`], []]);
});

test("a credential helper that is missing does not stop the pull, and is named if that fails", async () => {
  const { host } = await limitedRegistry();
  using _ = dockerConfig({ credsStore: "absent" });
  await assert.rejects(pull(`${host}/app`), /asks for a login.*could not be read.*docker-credential-absent/s);
});
