import assert from "node:assert/strict";
import { hash } from "node:crypto";
import { test } from "node:test";
import { clientOptions, findDockerEndpoint } from "../../src/sandbox/docker/endpoint.ts";
import { Project } from "../support/project.ts";

function configWithContexts(current: string, contexts: Record<string, string>): Project {
  const files = Object.entries(contexts).map(([name, Host]) => [
    `contexts/meta/${hash("sha256", name)}/meta.json`,
    JSON.stringify({ Name: name, Endpoints: { docker: { Host } } }),
  ]);
  return new Project({ "config.json": JSON.stringify({ currentContext: current }), ...Object.fromEntries(files) });
}

test("DOCKER_HOST outranks DOCKER_CONTEXT, which outranks the current context", () => {
  const DOCKER_CONFIG = configWithContexts("desk", { desk: "unix:///desk.sock", lab: "tcp://127.0.0.1:2375" }).path;
  const address = (env: object) => findDockerEndpoint({ DOCKER_CONFIG, ...env }).address;
  assert.equal(address({}), "unix:///desk.sock");
  assert.equal(address({ DOCKER_CONTEXT: "lab" }), "tcp://127.0.0.1:2375");
  assert.equal(address({ DOCKER_CONTEXT: "lab", DOCKER_HOST: "unix:///host.sock" }), "unix:///host.sock");
  assert.throws(() => address({ DOCKER_CONTEXT: "gone" }), /context "gone" does not exist/);
});

test("each kind of address becomes the client's options", () => {
  const options = (address: string) => clientOptions({ address });
  assert.deepEqual(options("unix:///run/user/1000/docker.sock").socketPath, "/run/user/1000/docker.sock");
  assert.deepEqual(options("localhost:2375"), { protocol: "http", host: "localhost", port: "2375" });
  assert.partialDeepStrictEqual(options("ssh://builder@localhost"), { protocol: "ssh", port: 22, username: "builder" });
  for (const path of ["/run/mine.sock", "unix:/run/mine.sock"]) {
    assert.throws(() => options(path), /Set DOCKER_HOST to unix:\/\/\/run\/mine\.sock\./);
  }
  assert.throws(() => options("tcp://"), /is not a Docker address/);
});

test("the CLI reaches the engine through a context, and names the address when none answers", async () => {
  const { address } = findDockerEndpoint();
  const project = configWithContexts("mine", { mine: address, stopped: "unix:///nowhere/docker.sock" });
  project.env = { DOCKER_HOST: "", DOCKER_CONFIG: project.path };
  assert.ok((await project.matrix("doctor")).stdout.includes(` at ${address}\n`));
  project.env.DOCKER_CONTEXT = "stopped";
  assert.match(
    (await project.expect(2, "doctor")).stdout,
    /missing +Docker: No Docker engine answers at unix:\/\/\/nowhere.*Start Docker/,
  );
});
