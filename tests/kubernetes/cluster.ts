/** What the tests do to the cluster that scripts/cluster has started. */
import assert from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { V1Pod } from "@kubernetes/client-node";
import { execa } from "execa";
import { openBackend } from "../../src/sandbox/open.ts";

assert.ok(process.env.CLUSTER_STATE, "These tests need their own cluster. Run them with scripts/test --kubernetes.");
export const STATE = process.env.CLUSTER_STATE;
export const REGISTRY = process.env.CLUSTER_REGISTRY as string;

const ctr = ["--address", join(STATE, "containerd.sock"), "--namespace", "k8s.io", "images"];

export async function kubectl(...args: string[]): Promise<string> {
  return (await execa("kubectl", args)).stdout;
}

export async function apply(namespace: string, ...items: object[]): Promise<void> {
  const input = JSON.stringify({ apiVersion: "v1", kind: "List", items });
  await execa("kubectl", ["apply", "--namespace", namespace, "--filename", "-"], { input });
}

export async function newNamespace(podSecurity = "privileged"): Promise<string> {
  const name = `test-${randomBytes(4).toString("hex")}`;
  const labels = { "pod-security.kubernetes.io/enforce": podSecurity };
  await apply(name, { apiVersion: "v1", kind: "Namespace", metadata: { name, labels } });
  return name;
}

export async function podsIn(namespace: string, selector = ""): Promise<V1Pod[]> {
  return JSON.parse(await kubectl("get", "pods", "--namespace", namespace, "--selector", selector, "-o", "json")).items;
}

export function nodeAddress(): Promise<string> {
  return kubectl("get", "node", "node", "-o", "jsonpath={.status.addresses[0].address}");
}

export async function limitPods(namespace: string, pods: number): Promise<void> {
  const quota = { apiVersion: "v1", kind: "ResourceQuota", metadata: { name: "one" }, spec: { hard: { pods } } };
  await apply(namespace, quota);
}

/** As `kind load docker-image` does. */
export async function loadOntoNode(...images: string[]): Promise<void> {
  const { stdout: present } = await execa("ctr", [...ctr, "list", "--quiet"]);
  const missing = [...new Set(images)].filter((image) => !present.includes(image));
  if (missing.length === 0) return;
  await execa("docker", ["save", ...missing], { buffer: false }).pipe("ctr", [...ctr, "import", "-"]);
}

export async function loadDefaultImage(): Promise<void> {
  await using docker = await openBackend(randomUUID());
  const { name, guest } = await docker.images.sandboxImage(undefined);
  await loadOntoNode(name, guest.name);
}

/** The cluster's supervisor starts it again. */
export async function restartApiServer(): Promise<void> {
  process.kill(Number(readFileSync(join(STATE, "kube-apiserver.pid"), "utf8")), "SIGKILL");
  await sleep(1000);
  await eventually("the API server is back", () => kubectl("get", "--raw", "/readyz").catch(() => false));
}

export async function eventually<Found>(what: string, look: () => Promise<Found> | Found, limitSeconds = 240) {
  for (const deadline = Date.now() + limitSeconds * 1000; Date.now() < deadline; await sleep(700)) {
    const found = await look();
    if (found) return found;
  }
  assert.fail(`gave up waiting until ${what}`);
}
