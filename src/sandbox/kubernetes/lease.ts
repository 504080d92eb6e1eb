import type { V1Job, V1OwnerReference } from "@kubernetes/client-node";
import { type Cluster, refusalOf } from "./cluster.ts";
import { labelsOf } from "./labels.ts";

const TERM_SECONDS = 120;
const RENEW_MS = 20_000;

/**
 * The owner of a run's Pods: a Job that runs nothing, and whose deadline the runner keeps putting off. Once the runner is
 * gone the deadline passes, and Kubernetes deletes the Job and every Pod with it.
 */
export class PodLease implements AsyncDisposable {
  readonly #cluster: Cluster;
  readonly #owner: string;
  #held: Promise<V1OwnerReference> | undefined;
  #renew: (() => Promise<void>) | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(cluster: Cluster, owner: string) {
    this.#cluster = cluster;
    this.#owner = owner;
  }

  reference(): Promise<V1OwnerReference> {
    this.#held ??= this.#take().catch((error) => {
      this.#held = undefined;
      throw error;
    });
    return this.#held;
  }

  /** For when the Job may have lapsed, as while a laptop slept. */
  async check(): Promise<void> {
    await this.#renew?.();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const { batch, namespace } = this.#cluster;
    const job = await this.#held?.catch(() => undefined);
    this.#forget();
    // If this fails, the deadline does the same.
    if (job)
      await batch.deleteNamespacedJob({ namespace, name: job.name, propagationPolicy: "Background" }).catch(() => {});
  }

  async #take(): Promise<V1OwnerReference> {
    const { batch, namespace } = this.#cluster;
    const takenAt = Date.now();
    const { name = "", uid = "" } =
      (await batch.createNamespacedJob({ namespace, body: jobOf(this.#owner) })).metadata ?? {};
    const renew = async () => {
      const value = Math.ceil((Date.now() - takenAt) / 1000) + TERM_SECONDS;
      const body = [{ op: "replace", path: "/spec/activeDeadlineSeconds", value }];
      const isGone = await batch.patchNamespacedJob({ namespace, name, body }).then(
        (job) => job.metadata?.deletionTimestamp !== undefined,
        (error) => refusalOf(error).code === 404,
      );
      if (isGone && this.#renew === renew) this.#forget();
    };
    this.#renew = renew;
    this.#timer = setInterval(renew, RENEW_MS).unref();
    return { apiVersion: "batch/v1", kind: "Job", name, uid };
  }

  #forget(): void {
    clearInterval(this.#timer);
    this.#held = this.#renew = undefined;
  }
}

function jobOf(owner: string): V1Job {
  return {
    metadata: { generateName: "matrix-lease-", labels: labelsOf(owner) },
    spec: {
      parallelism: 0,
      completions: 1,
      activeDeadlineSeconds: TERM_SECONDS,
      ttlSecondsAfterFinished: 0,
      template: {
        spec: { restartPolicy: "Never", containers: [{ name: "none", image: "never-started.invalid/none:0" }] },
      },
    },
  };
}
