import assert from "node:assert/strict";
import { cpSync, mkdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { execa } from "execa";
import { assetPath } from "../../src/assets.ts";
import { Project } from "../support/project.ts";
import { apply, eventually, kubectl, loadOntoNode, STATE } from "./cluster.ts";
import { buildCoordinator } from "./coordinator-image.ts";

const SELECTION = ["--harnesses", "minimal,codex"];
const OUTCOMES = "select harness, task, status, cause, score from units order by all";

const inMatrix = (...args: string[]) => kubectl("--namespace", "matrix", ...args);

/** Applies a shipped manifest, with the changes that a user would make. */
async function deploy(name: string, changes: [RegExp, string][] = []): Promise<void> {
  const shipped = readFileSync(assetPath("deploy", "kubernetes", name), "utf8");
  const input = changes.reduce((text, [pattern, replacement]) => text.replace(pattern, replacement), shipped);
  await execa("kubectl", ["apply", "--filename", "-"], { input });
}

await deploy("access.yaml");

test("the bundled suite scores the same on Docker as under the manifest's coordinator in the cluster", async () => {
  // The scripted model errs on some tasks, so that there are failures to agree on too.
  const project = new Project({ "models.yaml": { models: { sloppy: { api: "scripted", mistake_rate: 0.4 } } } });
  cpSync(assetPath("tasks"), `${project.path}/tasks`, { recursive: true });
  const { stdout: images } = await project.expect(0, "images", ...SELECTION, "--out", "images.json");
  const coordinator = await buildCoordinator();
  await loadOntoNode(coordinator, ...images.split("\n"));

  const image: [RegExp, string] = [/image: .*/, `image: ${coordinator}`];
  mkdirSync(`${STATE}/volume`, { mode: 0o777, recursive: true });
  await execa("chmod", ["777", `${STATE}/volume`]);
  const volume = {
    capacity: { storage: "50Gi" },
    accessModes: ["ReadWriteOnce"],
    hostPath: { path: `${STATE}/volume` },
  };
  await apply("matrix", { apiVersion: "v1", kind: "PersistentVolume", metadata: { name: "project" }, spec: volume });
  await deploy("project.yaml", [image]);
  await inMatrix("wait", "--for", "condition=Ready", "pod/project", "--timeout", "3m");
  await inMatrix("cp", `${project.path}/.`, "project:/project");
  await deploy("run.yaml", [image, [/args: .*/, `args: ${JSON.stringify(["run", "--name", "r", ...SELECTION])}`]]);

  const ending = () => inMatrix("get", "job/run", "-o", "jsonpath={.status.succeeded}{.status.failed}");
  await Promise.all([project.expect(0, "run", "--name", "r", ...SELECTION), eventually("the Job ends", ending, 3600)]);
  assert.equal(
    await inMatrix("get", "job/run", "-o", "jsonpath={.status.succeeded}"),
    "1",
    await inMatrix("logs", "job/run"),
  );

  const fetched = new Project();
  await inMatrix("cp", "project:/project/results", `${fetched.path}/results`);
  const onDocker = await project.sql(OUTCOMES);
  assert.deepEqual(await fetched.sql(OUTCOMES), onDocker);
  assert.ok(onDocker.every(({ status }) => status === "scored"));
  assert.ok(new Set(onDocker.map(({ score }) => score)).size > 1, "the scores are not all alike");
  const { stdout: engines } = await execa("grep", ["-rhoE", '"engine":"[A-Za-z]+', `${fetched.path}/results`]);
  assert.deepEqual(new Set(engines.split("\n")), new Set(['"engine":"Kubernetes']));
});

test("the coordinator's account can read no Secret, enter no Pod beside it and make no Pod that shares its node", async () => {
  const account = ["--as", "system:serviceaccount:matrix:coordinator"];
  const may = async (...args: string[]) =>
    !(await execa("kubectl", [...account, "auth", "can-i", ...args], { reject: false })).failed;
  const asked = [
    ["create", "pods", "-n", "matrix-sandboxes"],
    ["get", "secrets", "-n", "matrix-sandboxes"],
    ["get", "secrets", "-n", "matrix"],
    ["create", "pods", "--subresource", "exec", "-n", "matrix"],
  ];
  assert.deepEqual(await Promise.all(asked.map((args) => may(...args))), [true, false, false, false]);
  const dryRun = [...account, "run", "p", "-n", "matrix-sandboxes", "--image=none", "--dry-run=server"];
  const trial = (spec: object) =>
    kubectl(...dryRun, `--overrides=${JSON.stringify({ spec })}`).catch((error) => error.stderr);
  const adding = (capability: string) => ({
    automountServiceAccountToken: false,
    securityContext: { seccompProfile: { type: "RuntimeDefault" } },
    containers: [
      {
        name: "p",
        image: "none",
        securityContext: { allowPrivilegeEscalation: false, capabilities: { add: [capability] } },
      },
    ],
  });
  await eventually("the policy applies", async () => /share nothing/.test(await trial({ hostNetwork: true })), 30);
  assert.match(await trial(adding("KILL")), /created/);
  assert.match(await trial(adding("SYS_PTRACE")), /no privilege but/);
});
