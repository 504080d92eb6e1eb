import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { connectToGuest } from "../../src/sandbox/kubernetes/exec.ts";
import { Launcher } from "../../src/sandbox/kubernetes/launcher.ts";
import { openKubernetes } from "../../src/sandbox/kubernetes/open.ts";
import { podSpec } from "../../src/sandbox/kubernetes/pod-spec.ts";
import { Pods } from "../../src/sandbox/kubernetes/pods.ts";
import { BUSYBOX } from "../../src/sandbox/layout.ts";
import { bash, printed } from "../conformance/subject.ts";
import { apply, eventually, kubectl, limitPods, loadDefaultImage, newNamespace, podsIn } from "./cluster.ts";

await loadDefaultImage();
const namespace = await newNamespace();
await apply(namespace, {
  apiVersion: "node.k8s.io/v1",
  kind: "RuntimeClass",
  metadata: { name: "plain" },
  handler: "runc",
});
const waits: string[] = [];
const backend = await openKubernetes(
  randomUUID(),
  {
    namespace,
    runtime: "plain",
    nodeSelector: ["kubernetes.io/hostname=node"],
    tolerations: ["pool=agents:noschedule"],
  },
  (event) => event.type === "waiting" && waits.push(event.reason),
);
after(() => backend[Symbol.asyncDispose]());
const image = await backend.images.sandboxImage(undefined);
const resources = { cpus: 1, memoryMb: 256, processes: 64 };

async function start(options = {}) {
  const sandbox = await backend.start({ image, resources, ...options });
  await sandbox.run({ argv: ["mkdir", "/work"], cwd: "/" });
  return sandbox;
}

test("a Pod is placed and limited as asked, and its agent finds no token, relay or way into the channel", async () => {
  await using sandbox = await start();
  const [{ metadata, spec }] = await podsIn(namespace);
  assert.partialDeepStrictEqual(spec, {
    runtimeClassName: "plain",
    nodeSelector: { "kubernetes.io/hostname": "node" },
    tolerations: [{ key: "pool", value: "agents", effect: "NoSchedule" }],
    containers: [{ resources: { requests: { cpu: "250m", memory: "256Mi" }, limits: { cpu: "1", memory: "256Mi" } } }],
  });
  const looks = {
    "grep Seccomp: /proc/self/status | cut -f2": "2",
    "ls /var/run/secrets 2>/dev/null | wc -l": "0",
    "grep -la ' rela[y] ' /proc/[0-9]*/cmdline | wc -l": "0",
    "awk '$4 == \"00010000\"' /proc/net/unix | wc -l": "0",
    "find /proc/1/fd -lname 'socket:*' -exec sh -c 'echo x > {} || echo shut' \\; 2>/dev/null | uniq": "shut",
    "python3 -m http.server 8000 >/dev/null 2>&1 & curl -so /dev/null -w '%{http_code}' --retry 20 --retry-connrefused $(hostname):8000":
      "200",
  };
  for (const [script, expected] of Object.entries(looks))
    assert.equal(await printed(sandbox, script), expected, script);
  assert.equal(await kubectl("logs", "--namespace", namespace, "--all-containers", `${metadata?.name}`), "");
});

test("an exec stream that one end does not read holds the other end back", async () => {
  await using pods = new Pods(backend.cluster, randomUUID(), () => {});
  const pod = await pods.start(podSpec({ image, resources }, { role: "probe" }, {}, "copies"), "probe");
  const { stream } = await connectToGuest(backend.cluster, pod, [BUSYBOX, "cat", "/dev/zero"]);
  const megabyte = Buffer.alloc(2 ** 20);
  let sent = 0;
  const send = () => ++sent < 500 && stream.write(megabyte, (error) => error || send());
  send();
  await sleep(4000);
  assert.ok(stream.readableLength > 0 && stream.readableLength < 2 ** 22, `${stream.readableLength} bytes are held`);
  assert.ok(sent < 64, `${sent} MB were sent`);
  stream.destroy();
  await pods.remove(pod);
});

test("an eviction is a sandbox error that says so", async () => {
  await using sandbox = await start();
  const failed = assert.rejects(bash(sandbox, "sleep 999"), { cause: "sandbox", message: /EvictionByEvictionAPI/ });
  const name = (await podsIn(namespace))[0].metadata?.name;
  const input = JSON.stringify({ apiVersion: "policy/v1", kind: "Eviction", metadata: { name } });
  await execa("kubectl", ["create", "--raw", `/api/v1/namespaces/${namespace}/pods/${name}/eviction`, "-f", "-"], {
    input,
  });
  await failed;
});

test("a sandbox waits for a full node, and gets a new Pod if the waiting one is deleted", async () => {
  await kubectl("cordon", "node");
  const starting = start();
  try {
    await eventually("the wait is announced", () => waits.some((reason) => reason.includes("room on a node")));
    await kubectl("delete", "pods", "--all", "--namespace", namespace);
    await sleep(2000);
  } finally {
    await kubectl("uncordon", "node");
  }
  await using sandbox = await starting;
  assert.equal(await printed(sandbox, "echo here"), "here");
  assert.ok((sandbox.queuedMs ?? 0) >= 2000);
});

test("two hundred sandboxes wait for a quota with hardly a request, and the first starts once there is room", async () => {
  const first = await start();
  await limitPods(namespace, 1);
  await eventually("the quota counts", async () => (await kubectl("get", "quota", "-n", namespace)).includes("1/1"));
  const before = await podRequests();
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  const waiting = Array.from({ length: 200 }, () => start({ signal: stop.signal }));
  await sleep(6000);
  assert.ok((await podRequests()) - before < 30, "few requests");
  assert.ok(waits.some((reason) => /room in the quota.*exceeded quota: one/.test(reason)));

  await first[Symbol.asyncDispose]();
  const next = await Promise.any(waiting);
  assert.equal(await printed(next, "echo here"), "here");
  stop.abort();
  await Promise.allSettled([...waiting, next[Symbol.asyncDispose]()]);
  assert.deepEqual(await podsIn(namespace), []);
  await kubectl("delete", "quota", "one", "--namespace", namespace);
});

test("where the kernel would kill the whole container, the guest kills the command first", async () => {
  await using pods = new Pods(backend.cluster, randomUUID(), () => {});
  const { launch } = new Launcher(backend.cluster, pods, {});
  await using sandbox = await launch({ image, resources }, { role: "sandbox", guardsMemory: true });
  const hold = (megabytes: number) =>
    sandbox.run({ argv: ["python3", "-c", `import time; x = b"x" * ${megabytes} * 2**20; time.sleep(2)`], cwd: "/" });
  assert.partialDeepStrictEqual(await hold(150), { exitCode: 0, outOfMemory: false });
  // Within the container's own limit, so only the guest can have done it.
  assert.partialDeepStrictEqual(await hold(300), { exitCode: 137, outOfMemory: true });
  assert.match(await text(sandbox.archive("/etc/apt")), /sources/);
});

async function podRequests(): Promise<number> {
  const metrics = await kubectl("get", "--raw", "/metrics");
  const counts = metrics.matchAll(
    /^apiserver_request_total\{.*resource="pods".*subresource="",verb="POST".*\} (\d+)$/gm,
  );
  const total = counts.reduce((sum, [, count]) => sum + Number(count), 0);
  assert.ok(total > 0, "the API server counts its requests");
  return total;
}
