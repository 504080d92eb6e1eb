import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { V1PodSpec } from "@kubernetes/client-node";
import { holderLabels } from "../lease-holder.ts";
import { Admission } from "./admission.ts";
import { type Cluster, refusalOf } from "./cluster.ts";
import { labelsOf, OWNER_LABEL, type Role } from "./labels.ts";
import { PodLease } from "./lease.ts";
import { PodError } from "./pod-status.ts";
import { PodWatch, type WatchedPod } from "./watch.ts";

const LOOK_MS = 60_000;
const UNSEEN_LIMIT_MS = 120_000;
/** Enough to pull an image of many gigabytes. */
const START_LIMIT_MINUTES = 20;
const REMOVAL_LIMIT_MS = 20_000;
const DELETE_TRIES = 6;
const REPEAT_NOTICE_MS = 5 * 60_000;

/** Autoscalers would end an agent halfway to save a node. */
const ANNOTATIONS = {
  "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
  "karpenter.sh/do-not-disrupt": "true",
};

/** Makes, waits for and removes one owner's Pods. */
export class Pods implements AsyncDisposable {
  readonly lease: PodLease;
  readonly #cluster: Cluster;
  readonly #owner: string;
  readonly #watch: PodWatch;
  readonly #admission: Admission;
  readonly #notify: (reason: string) => void;
  readonly #names = new Set<string>();

  constructor(cluster: Cluster, owner: string, onWait: (reason: string) => void) {
    this.#cluster = cluster;
    this.#owner = owner;
    this.#notify = seldom(onWait);
    this.#watch = new PodWatch(cluster, owner);
    this.#admission = new Admission(this.#notify);
    this.lease = new PodLease(cluster, owner);
  }

  /** Resolves once every container runs. If it fails, it leaves no Pod. */
  async start(spec: V1PodSpec, role: Role, signal?: AbortSignal): Promise<WatchedPod> {
    const { core, namespace } = this.#cluster;
    const pod = this.#watch.follow(`matrix-${randomBytes(8).toString("hex")}`);
    const labels = { ...labelsOf(this.#owner, role), ...holderLabels() };
    const metadata = { name: pod.name, labels, annotations: ANNOTATIONS };
    let mayExist = false;
    const create = async () => {
      const ownerReferences = [await this.lease.reference()];
      const body = { metadata: { ...metadata, ownerReferences }, spec };
      mayExist = true;
      await core.createNamespacedPod({ namespace, body }).catch((error) => {
        mayExist = refusalOf(error).code !== 403;
        throw error;
      });
    };
    this.#names.add(pod.name);
    try {
      await this.#admission.admit(create, signal);
      await this.#untilRunning(pod, signal);
      this.#admission.podStarted();
      return pod;
    } catch (error) {
      if (mayExist) await this.remove(pod);
      else this.#forget(pod);
      throw error;
    }
  }

  /** Never fails: a unit's result stands even if the cluster is gone, and the lease takes what is left. */
  async remove(pod: WatchedPod): Promise<void> {
    const deletion = pod.isGone ? Promise.resolve(false) : this.#delete(pod.name);
    const isMissing = new AbortController();
    void deletion.then((existed) => existed || isMissing.abort());
    await pod.until(() => pod.isGone, REMOVAL_LIMIT_MS, isMissing.signal);
    this.#forget(pod);
    this.#admission.podLeft();
  }

  async removeLeftovers(): Promise<void> {
    const { core, namespace } = this.#cluster;
    const listed = await core
      .listNamespacedPod({ namespace, labelSelector: `${OWNER_LABEL}=${this.#owner}` })
      .catch(() => {});
    const names = listed?.items.map(({ metadata }) => metadata?.name ?? "") ?? [];
    await Promise.all(
      names.filter((name) => !this.#names.has(name)).map((name) => this.remove(this.#watch.follow(name))),
    );
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all([this.lease[Symbol.asyncDispose](), this.#watch[Symbol.asyncDispose]()]);
  }

  async #untilRunning(pod: WatchedPod, signal: AbortSignal | undefined): Promise<void> {
    for (let since = Date.now(); ; ) {
      signal?.throwIfAborted();
      const { state } = pod;
      if (state.is === "running") return;
      if (state.is === "failed") throw state.error;
      const waitedMs = Date.now() - since;
      if (state.is === "unseen" && waitedMs > UNSEEN_LIMIT_MS) throw new PodError("passing", "its Pod never appeared");
      if (state.is === "unscheduled") {
        this.#admission.requirePatience(since, state.reason);
        if (state.reason) this.#notify(`Waiting for room on a node: ${state.reason}`);
      }
      if (state.is === "starting" && waitedMs >= LOOK_MS) {
        if (waitedMs > START_LIMIT_MINUTES * 60_000)
          throw new PodError("lasting", `its Pod did not start in ${START_LIMIT_MINUTES} minutes`);
        this.#notify(
          `Waiting for a Pod to start: see \`kubectl describe pod -n ${this.#cluster.namespace} ${pod.name}\``,
        );
      }
      await pod.until(() => pod.state !== state, LOOK_MS, signal);
      if (pod.state.is !== state.is) since = Date.now();
    }
  }

  /** Whether it may have existed. It goes on trying through a restart of the API server, as a Pod holds its quota. */
  async #delete(name: string): Promise<boolean> {
    const { core, namespace } = this.#cluster;
    for (let tries = 0; tries < DELETE_TRIES; tries++) {
      const refusal = await core.deleteNamespacedPod({ namespace, name }).then(() => undefined, refusalOf);
      if (!refusal || refusal.code === 404) return !refusal;
      await sleep(1000 * 2 ** tries, undefined, { ref: false });
    }
    return true;
  }

  #forget(pod: WatchedPod): void {
    this.#names.delete(pod.name);
    this.#watch.forget(pod);
  }
}

/** Each kind of reason, which is what precedes its colon, is passed on once in a while. */
function seldom(onWait: (reason: string) => void): (reason: string) => void {
  const givenAt = new Map<string | undefined, number>();
  return (reason) => {
    const [kind] = reason.split(":");
    if (Date.now() - (givenAt.get(kind) ?? 0) < REPEAT_NOTICE_MS) return;
    givenAt.set(kind, Date.now());
    onWait(reason);
  };
}
