import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { execa } from "execa";
import { split } from "shlex";
import { BUSYBOX } from "../../src/sandbox/layout.ts";
import { ASK_MODEL, FINISH, promptRunner, remoteModel, tasks } from "../support/agents.ts";
import { Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";
import { markPairs } from "../support/worked-pairs.ts";
import {
  apply,
  eventually,
  kubectl,
  limitPods,
  loadDefaultImage,
  loadOntoNode,
  newNamespace,
  podsIn,
  REGISTRY,
  restartApiServer,
  STATE,
} from "./cluster.ts";

await loadDefaultImage();

function projectOf(namespace: string, definitions: Parameters<typeof tasks>[0], modelUrl?: string): Project {
  const models = modelUrl ? { "models.yaml": { models: { "stand-in": remoteModel(modelUrl) } } } : {};
  const project = new Project({ ...promptRunner(modelUrl ? "openai-chat" : "none"), ...tasks(definitions), ...models });
  project.env = { MATRIX_SANDBOX: "kubernetes", MATRIX_NAMESPACE: namespace };
  return project;
}

test("deleting Pods and restarting the API server during a run loses nothing, and blames no agent", async () => {
  const HELD_CALLS = 4;
  await using provider = await startProvider(({ index }) => (index < HELD_CALLS ? undefined : "Done."));
  const namespace = await newNamespace();
  const project = projectOf("default", { one: `${ASK_MODEL} && ${FINISH}` }, provider.url);
  await markPairs(project, "worked");
  const running = project.expect(
    3,
    "run",
    "--name",
    "r",
    "--repeats",
    "6",
    "--concurrency",
    "2",
    "--namespace",
    namespace,
  );
  await eventually("two agents are at work", () => provider.requests.length === 2);
  await kubectl("delete", "pods", "--all", "--namespace", namespace, "--wait=false");
  await eventually("two more are", () => provider.requests.length === HELD_CALLS);
  await restartApiServer();
  const { stderr } = await running;
  const outcomes = () => project.sql("select status, cause, score, count(*) as n from units group by all order by all");
  assert.deepEqual(await outcomes(), [
    { status: "error", cause: "sandbox", score: null, n: 4 },
    { status: "scored", cause: null, score: 1, n: 2 },
  ]);

  const resume = split(/To resume: matrix (.*)/.exec(stderr)?.[1] ?? "");
  assert.deepEqual(resume, ["run", "--name", "r", "--namespace", namespace]);
  await project.expect(0, ...resume);
  assert.deepEqual(await outcomes(), [{ status: "scored", cause: null, score: 1, n: 6 }]);
  assert.equal(provider.requests.length, HELD_CALLS + 6, "no scored unit ran twice");
  assert.equal(await kubectl("get", "pods,jobs", "--namespace", namespace, "-o", "name"), "");
});

test("a live runner renews its lease; a killed one's Pods end at once, and go with the lease", async () => {
  await using provider = await startProvider(() => undefined);
  const namespace = await newNamespace();
  const project = projectOf(namespace, { one: ASK_MODEL }, provider.url);
  const running = project.matrix("run");
  await eventually("the agent is at work", () => provider.requests.length === 1);
  const [{ metadata, spec }] = await podsIn(namespace);
  const lease = ["--namespace", namespace, `job/${metadata?.ownerReferences?.[0].name}`];
  await eventually(
    "the deadline moves",
    async () => Number(await kubectl("get", ...lease, "-o", "jsonpath={.spec.activeDeadlineSeconds}")) > 120,
  );
  const neverReached = { name: "never-reached", ownerReferences: metadata?.ownerReferences };
  const containers = [
    { name: "c", image: spec?.containers[0].image, imagePullPolicy: "Never", command: [BUSYBOX, "sleep", "999"] },
  ];
  await apply(namespace, {
    apiVersion: "v1",
    kind: "Pod",
    metadata: neverReached,
    spec: { containers, terminationGracePeriodSeconds: 1 },
  });

  // A runner reads from a Pod that has ended why it did, so those are a live run's too.
  const elsewhere = { ...metadata?.labels, "matrix.lease.machine": "another" };
  for (const [name, labels] of Object.entries({ ended: metadata?.labels, "of-another-machine": elsewhere })) {
    await apply(namespace, {
      apiVersion: "v1",
      kind: "Pod",
      metadata: { ...neverReached, name, labels },
      spec: { containers: [{ ...containers[0], command: [BUSYBOX, "true"] }], restartPolicy: "Never" },
    });
  }
  const haveEnded = (count: number) => async () =>
    (await podsIn(namespace)).filter(({ status }) => /Succeeded|Failed/.test(`${status?.phase}`)).length === count;
  await eventually("those two end", haveEnded(2), 60);
  assert.match((await project.expect(0, "clean")).stdout, /Removed 0 Pods/);

  running.kill("SIGKILL");
  await eventually("its Pod ends", haveEnded(3), 60);
  const { stdout } = await project.expect(0, "clean");
  assert.equal(stdout, `pod        ended\npod        ${metadata?.name}\nRemoved 2 Pods.`);
  // Brought forward, rather than waiting two minutes for it.
  await kubectl("patch", ...lease, "--patch", '{"spec": {"activeDeadlineSeconds": 1}}');
  await eventually(
    "nothing is left",
    async () => !(await kubectl("get", "pods,jobs", "--namespace", namespace, "-o", "name")),
  );
});

test("images are pushed once with Docker's login, and a pull that fails or an image that is absent is a retryable error", async (t) => {
  const namespace = await newNamespace();
  const project = projectOf(namespace, { plain: FINISH, own: "cp /mark out.txt" });
  const dockerfile = "ARG MATRIX_BASE_IMAGE\nFROM $MATRIX_BASE_IMAGE\nCOPY mark /mark\n";
  project.write({ "tasks/own/image/Dockerfile": dockerfile, "tasks/own/image/mark": "done" });
  const outcomes = () => project.sql("select task, cause, score from units where run = 'r' order by task");
  const absent = await project.expect(3, "run", "--name", "r", "--trust-builds");
  assert.match(absent.stderr, /matrix\/\w+:\w+ is not on the node.*kind load docker-image/);
  assert.deepEqual(await outcomes(), [
    { task: "own", cause: "image", score: null },
    { task: "plain", cause: null, score: 1 },
  ]);

  project.env.MATRIX_REGISTRY = `${REGISTRY}/team`;
  assert.match((await project.expect(3, "images")).stderr, /Could not push .*docker login/);
  project.env.DOCKER_CONFIG = `${STATE}/docker`;
  const pushed = await project.expect(0, "images", "--out", "images.json");
  assert.equal(pushed.stderr.match(/Preparing localhost/g)?.length, 3, "the default image, the guest and the task's");
  assert.deepEqual({ ...(await project.expect(0, "images")) }.stderr, "", "nothing is pushed twice");

  project.env.DOCKER_HOST = `unix://${project.path}/no-engine.sock`;
  const resume = ["run", "--name", "r", "--prepared-images", "images.json"];
  assert.match((await project.expect(2, ...resume)).stderr, /could not pull .*--image-pull-secret/);
  const stringData = { ".dockerconfigjson": readFileSync(`${STATE}/docker/config.json`, "utf8") };
  await apply(namespace, {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "login" },
    type: "kubernetes.io/dockerconfigjson",
    stringData,
  });
  await project.expect(0, ...resume, "--image-pull-secret", "login");
  assert.deepEqual(
    (await outcomes()).map(({ score }) => score),
    [1, 1],
  );

  // Nodes take a pulled image from where it came.
  project.env.DOCKER_HOST = process.env.DOCKER_HOST ?? "";
  const theirs = `${REGISTRY}/theirs:1`;
  const docker = execa({ env: project.env });
  const built = /matrix\/task:\w+/.exec(absent.stderr)?.[0] ?? "";
  t.after(() => docker`docker rmi ${theirs}`);
  for (const command of [["tag", built], ["push"]]) await docker`docker ${command} ${theirs}`;
  project.write(tasks({ named: { prompt: "cp /mark out.txt", image: theirs } }));
  const { stderr } = await project.expect(
    0,
    "run",
    "--name",
    "n",
    "--tasks",
    "tasks/named",
    "--image-pull-secret",
    "login",
  );
  assert.doesNotMatch(stderr, /Preparing/);
  const [{ image, score }] = await project.sql(
    "select a.image, u.score from attempts a join units u using (run, unit) where run = 'n'",
  );
  assert.deepEqual([String(image).split("@")[0], score], [`${REGISTRY}/theirs`, 1]);
});

test("the doctor passes a good cluster, and names a missing right, runtime class or context", async () => {
  const namespace = await newNamespace();
  const project = projectOf(namespace, { one: FINISH });
  assert.match(
    (await project.expect(0, "doctor")).stdout,
    /ok +Cluster: Kubernetes v1.*ok +Access.*ok +Sealing: an init container/s,
  );
  assert.match((await project.expect(2, "run", "--runtime", "absent")).stderr, /RuntimeClass "absent" not found/);
  assert.match((await project.expect(2, "run", "--kube-context", "absent")).stderr, /one of: tests/);

  const config = JSON.parse(await kubectl("config", "view", "--flatten", "-o", "json"));
  config.users[0].user.token = await kubectl("create", "token", "default", "--namespace", namespace);
  project.write({ kubeconfig: config });
  project.env.KUBECONFIG = `${project.path}/kubeconfig`;
  assert.match(
    (await project.expect(2, "doctor")).stdout,
    /missing +Access: .* you may not: create pods, .*get pods\/exec/,
  );
});

test("with room for one Pod, tasks that are graded in a second are run, replayed and regraded", async () => {
  await using provider = await startProvider();
  const namespace = await newNamespace();
  await limitPods(namespace, 1);
  const prompt = `${ASK_MODEL} && ${FINISH}`;
  const project = projectOf(namespace, { scripted: { prompt, checks: [{ script: "check.sh" }] } }, provider.url);
  const grader = (word: string) => ({
    "tasks/scripted/grader/check.sh": `grep -c ${word} out.txt > "$MATRIX_VERDICT_FILE"`,
  });
  project.write({
    ...grader("done"),
    "tasks/apart/instruction.md": prompt,
    "tasks/apart/environment/Dockerfile": "ARG MATRIX_BASE_IMAGE\nFROM $MATRIX_BASE_IMAGE\nWORKDIR /app\n",
    "tasks/apart/task.toml": `artifacts = ["/app"]
      [environment]
      allow_internet = false
      [verifier]
      environment_mode = "separate"`,
    "tasks/apart/tests/test.sh": "grep -c done /app/out.txt > /logs/verifier/reward.txt",
  });
  await loadOntoNode(...(await project.expect(0, "images", "--trust-builds")).stdout.split("\n"));
  const scores = async () => (await project.sql("select score from units order by task")).map(({ score }) => score);

  await project.expect(0, "run", "--trust-builds");
  assert.deepEqual(await scores(), [1, 1]);
  assert.match((await project.expect(0, "replay", "--where", "task=scripted")).stdout, /The score is the same/);
  assert.equal(provider.requests.length, 2);
  project.write(grader("finished"));
  assert.match((await project.expect(2, "regrade", "--runtime", "absent")).stderr, /RuntimeClass "absent" not found/);
  assert.deepEqual(await scores(), [1, 1]);
  await project.expect(0, "regrade");
  assert.deepEqual(await scores(), [1, 0]);
});

test("a harness passes its check on the cluster", async () => {
  const project = projectOf(await newNamespace(), { one: FINISH });
  await loadOntoNode(...(await project.expect(0, "images", "--harnesses", "minimal")).stdout.split("\n"));
  assert.match((await project.expect(0, "harness", "check", "minimal")).stdout, /minimal/);
});
