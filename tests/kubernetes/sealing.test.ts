import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { DEFAULT_RESOURCES } from "../../src/catalog/tasks/task.ts";
import type { KubernetesBackend } from "../../src/sandbox/kubernetes/backend.ts";
import { connectToCluster } from "../../src/sandbox/kubernetes/cluster.ts";
import { ROLE_LABEL } from "../../src/sandbox/kubernetes/labels.ts";
import { Launcher } from "../../src/sandbox/kubernetes/launcher.ts";
import { openKubernetes } from "../../src/sandbox/kubernetes/open.ts";
import { Pods } from "../../src/sandbox/kubernetes/pods.ts";
import { installPolicies } from "../../src/sandbox/kubernetes/sealing.ts";
import type { Sandbox } from "../../src/sandbox/sandbox.ts";
import { FINISH, promptRunner, tasks } from "../support/agents.ts";
import { Project } from "../support/project.ts";
import { apply, eventually, kubectl, loadDefaultImage, newNamespace, nodeAddress, podsIn } from "./cluster.ts";

await loadDefaultImage();

const specOf = async (backend: KubernetesBackend) => ({
  image: await backend.images.sandboxImage(undefined),
  resources: DEFAULT_RESOURCES,
});

/** Whether a connection from the sandbox arrives at a listener of this test's own, on the test cluster's node. */
async function reachesNode(sandbox: Sandbox): Promise<boolean> {
  const address = await nodeAddress();
  let arrivals = 0;
  await using listener = createServer((socket) => socket.resume().end(String(++arrivals))).listen(0, address);
  await once(listener, "listening");
  const { port } = listener.address() as AddressInfo;
  await sandbox.run({ argv: ["curl", "--max-time", "2", `${address}:${port}`], cwd: "/" });
  return arrivals > 0;
}

/** A stand-in for a network plug-in: it drops what sandboxes send, and like some real ones it does so a little late. */
function enforcePolicies(namespace: string): AsyncDisposable {
  const rule = (action: string, address: string) =>
    execa("iptables-legacy", ["-t", "mangle", action, "PREROUTING", "-s", address, "-j", "DROP"]);
  const dropped = new Set<string>();
  let isOn = true;
  const enforcing = (async () => {
    for (; isOn; await sleep(1000)) {
      for (const { status } of await podsIn(namespace, `${ROLE_LABEL}=sandbox`)) {
        if (status?.podIP && !dropped.has(status.podIP))
          await rule("-A", status.podIP).then(() => dropped.add(`${status.podIP}`));
      }
    }
    for (const address of dropped) await rule("-D", address);
  })();
  return {
    [Symbol.asyncDispose]() {
      isOn = false;
      return enforcing;
    },
  };
}

test("on a cluster that enforces no policy, a sandbox cannot reach what an ordinary Pod can, nor undo that", async () => {
  await using backend = await openKubernetes(randomUUID(), { namespace: await newNamespace() });
  await using pods = new Pods(backend.cluster, randomUUID(), () => {});
  const spec = await specOf(backend);
  const [sealed, ordinary] = await Promise.all([
    backend.start(spec),
    new Launcher(backend.cluster, pods, {}).launch(spec, { role: "probe" }),
  ]);
  const { stderr } = await sealed.run({
    argv: ["/opt/matrix/guest/bin/busybox", "ip", "link", "set", "eth0", "up"],
    cwd: "/",
  });
  assert.match(stderr.text, /not permitted/);
  assert.deepEqual([await reachesNode(ordinary), await reachesNode(sealed)], [true, false]);
  await Promise.all([sealed, ordinary].map((sandbox) => sandbox[Symbol.asyncDispose]()));
});

test("where NET_ADMIN is forbidden and no policy is enforced, a run refuses to start and says why", async () => {
  const namespace = await newNamespace("baseline");
  const project = new Project({ ...promptRunner(), ...tasks({ one: FINISH }) });
  const { stderr } = await project.expect(2, "run", "--name", "r", "--sandbox", "kubernetes", "--namespace", namespace);
  assert.match(stderr, /cannot be kept off the network.*violates PodSecurity.*NET_ADMIN.*policy is not enforced/s);
  assert.equal(existsSync(`${project.path}/results/runs/r/plan.json`), false);
  assert.deepEqual(await podsIn(namespace), []);
});

test("where NET_ADMIN is forbidden, an enforced policy seals, and is proved again if its listener goes", async () => {
  const namespace = await newNamespace("baseline");
  await using _enforcer = enforcePolicies(namespace);
  await using backend = await openKubernetes(randomUUID(), { namespace });
  const first = await backend.sealing();
  assert.match(first.description, /NetworkPolicy/);
  const policy = await kubectl("get", "networkpolicy", "matrix-probes", "--namespace", namespace, "-o", "json");
  assert.equal(JSON.parse(policy).spec.ingress[0].from.length, 1);

  // It goes while a Pod that was told its address waits for a node.
  await kubectl("cordon", "node");
  const starting = backend.start(await specOf(backend));
  try {
    await eventually("a Pod waits", async () => (await podsIn(namespace, `${ROLE_LABEL}=sandbox`)).length > 0);
    await kubectl("delete", "pods", "--namespace", namespace, "--selector", `${ROLE_LABEL}=probe`);
  } finally {
    await kubectl("uncordon", "node");
  }
  await using sandbox = await starting;
  const [[listener], [sealed]] = await Promise.all(
    ["probe", "sandbox"].map((role) => podsIn(namespace, `${ROLE_LABEL}=${role}`)),
  );
  assert.ok(`${sealed.spec?.initContainers?.[0].command}`.includes(` ${listener.status?.podIP} `));
  assert.notEqual(await backend.sealing(), first);
  assert.equal(await reachesNode(sandbox), false);
});

test("another policy that opens a way for sandboxes is refused, and one for other Pods is not", async () => {
  const namespace = await newNamespace("baseline");
  const cluster = await connectToCluster({ namespace });
  const allowing = (name: string, podSelector: object) =>
    apply(namespace, {
      apiVersion: "networking.k8s.io/v1",
      kind: "NetworkPolicy",
      metadata: { name },
      spec: { podSelector, egress: [{ ports: [{ port: 53 }] }] },
    });
  await allowing("web", { matchLabels: { app: "web" } });
  await installPolicies(cluster);
  await allowing("dns", { matchExpressions: [{ key: "app", operator: "NotIn", values: ["web"] }] });
  await assert.rejects(installPolicies(cluster), /the policy "dns" allows/);
});
