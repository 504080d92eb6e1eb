import assert from "node:assert/strict";
import { chmodSync } from "node:fs";
import { test } from "node:test";
import { inlineFile } from "../../src/catalog/files/files.ts";
import { imageKeys, readPreparedImages } from "../../src/sandbox/images/prepared.ts";
import { registryLogin } from "../../src/sandbox/images/registry-login.ts";
import { placementOf } from "../../src/sandbox/kubernetes/placement.ts";
import { stateOf } from "../../src/sandbox/kubernetes/pod-status.ts";
import { FINISH, promptRunner, tasks } from "../support/agents.ts";
import { Project } from "../support/project.ts";

test("taints and labels are read as kubectl writes them", () => {
  const tolerations = ["gpu", "pool=agents", "spot=:noexecute", "a.io/b:NoSchedule"];
  assert.partialDeepStrictEqual(placementOf({ tolerations, nodeSelector: ["a.io/pool = agents"] }), {
    nodeSelector: { "a.io/pool": "agents" },
    tolerations: [
      { key: "gpu", operator: "Exists" },
      { key: "pool", operator: "Equal", value: "agents" },
      { key: "spot", operator: "Equal", value: "", effect: "NoExecute" },
      { key: "a.io/b", operator: "Exists", effect: "NoSchedule" },
    ],
  });
});

test("settings that cannot work are refused with their remedy, before a cluster is asked", async () => {
  const project = new Project({ ...promptRunner(), ...tasks({ one: FINISH }), kubeconfig: "users: [{token: hush" });
  project.env.KUBECONFIG = `${project.path}/kubeconfig`;
  const refusals = {
    "run --name a --sandbox podman": /no "podman". Give docker or kubernetes/,
    "run --name b --namespace x": /--namespace is for a cluster/,
    "run --name c --runtime absent": /has no runtime "absent".*runc/,
    "run --name d --sandbox Kubernetes --node-selector pool!=a": /Write KEY=VALUE/,
    "run --name e --sandbox kubernetes --tolerations a:Never": /NoSchedule, PreferNoSchedule, NoExecute/,
    "run --name f --sandbox kubernetes": /kubeconfig cannot be read(?!.*hush)/s,
    "images --registry team": /--registry: give a host/,
  };
  for (const [command, message] of Object.entries(refusals))
    assert.match((await project.expect(2, ...command.split(" "))).stderr, message);
});

test("a registry's login comes from its credential helper, or else from Docker's config file", async (t) => {
  const auths = { "https://plain.test/v2/": { auth: btoa("ann:pass:word") } };
  const { path } = new Project({
    "config.json": JSON.stringify({ auths, credHelpers: { "helped.test": "mock", "unknown.test": "mock" } }),
    "docker-credential-mock": `#!/bin/sh
      [ "$1 $(cat)" = "get helped.test" ] || { echo credentials not found in native keychain; exit 1; }
      echo '{"Username": "<token>", "Secret": "t"}'`,
  });
  chmodSync(`${path}/docker-credential-mock`, 0o755);
  t.mock.property(process, "env", { ...process.env, DOCKER_CONFIG: path, PATH: `${path}:${process.env.PATH}` });
  assert.partialDeepStrictEqual(await registryLogin("plain.test"), { username: "ann", password: "pass:word" });
  assert.deepEqual(await registryLogin("helped.test"), { serveraddress: "helped.test", identitytoken: "t" });
  assert.deepEqual(await registryLogin("unknown.test"), { serveraddress: "unknown.test" });
});

test("a prepared image serves only the definition that it was built from", async () => {
  const built = (from: string) => ({ context: [inlineFile("Dockerfile", `FROM ${from}`)] });
  const image = {
    name: "matrix/task:1",
    id: "sha256:1",
    guest: { name: "matrix/guest:2", id: "sha256:2" },
    platform: "linux/amd64",
    env: {},
  };
  const { path } = new Project({ file: `\ufeff${JSON.stringify({ images: { [imageKeys()(built("a"))]: image } })}` });
  const prepared = readPreparedImages(`${path}/file`);
  assert.deepEqual(await prepared.sandboxImage(built("a")), image);
  await assert.rejects(prepared.sandboxImage(built("b")), { cause: "image", message: /matrix images/ });
  assert.throws(() => readPreparedImages(`${path}/models.yaml`), { name: "InputError" });
});

test("a Pod that its node turned away, lost or killed for memory is a sandbox error with the reason", () => {
  const ended = (reason: string) => ({
    containerStatuses: [
      {
        name: "sandbox",
        image: "",
        imageID: "",
        ready: false,
        restartCount: 0,
        state: { terminated: { reason, exitCode: 137 } },
      },
    ],
  });
  const cases = [
    [{ phase: "Failed", reason: "OutOfcpu" }, /OutOfcpu/],
    [{ conditions: [{ type: "DisruptionTarget", status: "True", reason: "DeletionByTaintManager" }] }, /TaintManager/],
    [ended("ContainerStatusUnknown"), /node lost/],
    [ended("OOMKilled"), /ran out of memory/],
  ] satisfies [object, RegExp][];
  for (const [status, message] of cases) {
    const state = stateOf({ status });
    assert.ok(state.is === "failed" && state.error.cause === "sandbox");
    assert.match(state.error.message, message);
  }
});
