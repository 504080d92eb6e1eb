import assert from "node:assert/strict";
import { chmodSync, cpSync, mkdirSync, readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";
import { test } from "node:test";
import { execa } from "execa";
import { assetPath } from "../../src/support/paths.ts";
import { ASK_MODEL, FINISH, promptRunner, remoteModel, tasks } from "../support/agents.ts";
import { Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";
import { apply, eventually, kubectl, loadOntoNode, nodeAddress, STATE } from "./cluster.ts";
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
const coordinator = await buildCoordinator();
await loadOntoNode(coordinator);
const image: [RegExp, string] = [/image: .*/, `image: ${coordinator}`];
mkdirSync(`${STATE}/volume`, { recursive: true });
chmodSync(`${STATE}/volume`, 0o777);
const volume = { capacity: { storage: "50Gi" }, accessModes: ["ReadWriteOnce"], hostPath: { path: `${STATE}/volume` } };
await apply("matrix", { apiVersion: "v1", kind: "PersistentVolume", metadata: { name: "project" }, spec: volume });

/** Copies a project into the volume, with its images. */
async function upload(project: Project, folder: string, ...selection: string[]): Promise<void> {
  const { stdout: images } = await project.expect(0, "images", ...selection, "--out", "images.json");
  await loadOntoNode(...images.split("\n"));
  await deploy("project.yaml", [image]);
  await inMatrix("wait", "--for", "condition=Ready", "pod/project", "--timeout", "3m");
  await inMatrix("cp", `${project.path}/.`, `project:${folder}`);
}

async function startJob(...args: string[]): Promise<void> {
  await inMatrix("delete", "job/run", "--ignore-not-found");
  await deploy("run.yaml", [image, [/args: .*/, `args: ${JSON.stringify(args)}`]]);
}

const jobStatus = (field: "succeeded" | "failed") => inMatrix("get", "job/run", "-o", `jsonpath={.status.${field}}`);

test("the Job takes its key from the Secret, and runs a lost unit again though the project's Pod is gone", async () => {
  await using provider = await startProvider(({ index }) => (index === 0 ? undefined : "Done."));
  const port = Number(new URL(provider.url).port);
  const address = await nodeAddress();
  // Pods cannot reach the node's loopback.
  const forwarder = createServer((socket) => pipeline(socket, connect(port, "127.0.0.1"), socket, () => {}));
  forwarder.listen(port, address).unref();
  const model = remoteModel(`http://${address}:${port}/v1`, { api_key_env: "TEST_KEY" });
  const project = new Project({
    "models.yaml": { models: { "stand-in": model } },
    ...promptRunner("openai-chat"),
    ...tasks({ one: `${ASK_MODEL} && ${FINISH}` }),
  });
  await upload(project, "/project/keyed");
  await inMatrix("create", "secret", "generic", "keys", "--from-literal", "TEST_KEY=sk-test-from-the-secret");
  await inMatrix("delete", "pod/project");
  await startJob("-C", "keyed", "run", "--name", "r");

  await eventually("the agent is at work", () => provider.requests.length === 1);
  await kubectl("delete", "pods", "--all", "--namespace", "matrix-sandboxes");
  await eventually("the Job succeeds", () => jobStatus("succeeded"));
  assert.equal(await jobStatus("failed"), "1");
  assert.deepEqual(
    provider.requests.map(({ headers }) => headers.authorization),
    Array(2).fill("Bearer sk-test-from-the-secret"),
  );
});

test("the bundled suite scores the same on Docker as under the manifest's coordinator in the cluster", async () => {
  // The scripted model errs on some tasks, so that there are failures to agree on too.
  const project = new Project({ "models.yaml": { models: { sloppy: { api: "scripted", mistake_rate: 0.4 } } } });
  cpSync(assetPath("tasks"), `${project.path}/tasks`, { recursive: true });
  await upload(project, "/project", ...SELECTION);
  await startJob("run", "--name", "r", ...SELECTION);

  const ending = async () => (await jobStatus("succeeded")) || jobStatus("failed");
  await Promise.all([project.expect(0, "run", "--name", "r", ...SELECTION), eventually("the Job ends", ending, 3600)]);
  assert.equal(await jobStatus("succeeded"), "1", await inMatrix("logs", "job/run"));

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
  const adding = (capability: string, fields = {}) => ({
    automountServiceAccountToken: false,
    securityContext: { seccompProfile: { type: "RuntimeDefault" } },
    containers: [
      {
        name: "p",
        image: "none",
        ...fields,
        securityContext: { allowPrivilegeEscalation: false, capabilities: { add: [capability] } },
      },
    ],
  });
  await eventually("the policy applies", async () => /share nothing/.test(await trial({ hostNetwork: true })), 30);
  assert.match(await trial(adding("KILL")), /created/);
  assert.match(await trial(adding("SYS_PTRACE")), /no privilege but/);
  const env = [{ name: "A", valueFrom: { secretKeyRef: { name: "login", key: "a" } } }];
  for (const fields of [{ env }, { envFrom: [{ secretRef: { name: "login" } }] }])
    assert.match(await trial(adding("KILL", fields)), /read no Secret/);
  assert.match(await trial(adding("KILL", { env: [{ name: "A", value: "a" }] })), /created/);
});
