import { EventEmitter } from "node:events";
import type { Informer, V1Pod, Watch } from "@kubernetes/client-node";
import type { Cluster } from "./cluster.ts";
import { OWNER_LABEL } from "./labels.ts";
import { DELETED, type PodState, stateOf } from "./pod-status.ts";

const RECONNECT_MS = 2000;

/** One Pod, as the watch last saw it. It emits `change`. */
export class WatchedPod extends EventEmitter<{ change: [] }> {
  readonly name: string;
  state: PodState = { is: "unseen" };
  isGone = false;
  /** When it was first seen on a node. */
  placedAt: number | undefined;

  constructor(name: string) {
    super();
    this.name = name;
  }

  /** Resolves once `isMet` holds, the time has passed or the signal has fired. */
  until(isMet: () => boolean, limitMs: number, signal?: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const end = () => {
        clearTimeout(timer);
        this.off("change", check);
        signal?.removeEventListener("abort", end);
        resolve();
      };
      const check = () => (isMet() || signal?.aborted) && end();
      const timer = setTimeout(end, limitMs);
      this.on("change", check);
      signal?.addEventListener("abort", end);
      check();
    });
  }
}

/** One watch on all of an owner's Pods, however many there are. It outlasts the API server's restarts. */
export class PodWatch implements AsyncDisposable {
  readonly #pods = new Map<string, WatchedPod>();
  readonly #informer: Informer<V1Pod>;
  #reconnection: NodeJS.Timeout | undefined;
  #isOpen = true;

  constructor({ client, config, core, namespace }: Cluster, owner: string) {
    const labelSelector = `${OWNER_LABEL}=${owner}`;
    const list = () => core.listNamespacedPod({ namespace, labelSelector });
    const watch = new (class extends client.Watch {
      // When a credential plug-in fails, the client's own reconnection would be an unhandled rejection.
      override watch(...[path, query, onEvent, done]: Parameters<Watch["watch"]>): Promise<AbortController> {
        return super.watch(path, query, onEvent, done).catch((error) => {
          done(error);
          return new AbortController();
        });
      }
    })(config);
    this.#informer = new client.ListWatch(`/api/v1/namespaces/${namespace}/pods`, watch, list, false, labelSelector);
    for (const verb of ["add", "update"] as const) this.#informer.on(verb, (pod) => this.#see(pod, false));
    this.#informer.on("delete", (pod) => this.#see(pod, true));
    this.#informer.on("error", () => this.#reconnect());
    this.#connect();
  }

  /** Call it before the Pod is made. */
  follow(name: string): WatchedPod {
    const pod = new WatchedPod(name);
    this.#pods.set(name, pod);
    return pod;
  }

  forget({ name }: WatchedPod): void {
    this.#pods.delete(name);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#isOpen = false;
    clearTimeout(this.#reconnection);
    // No news will come now, so nothing may go on waiting for it.
    for (const name of this.#pods.keys()) this.#see({ metadata: { name } }, true);
    await this.#informer.stop();
  }

  #connect(): void {
    this.#informer.start().then(
      () => (this.#isOpen ? undefined : this.#informer.stop()),
      () => this.#reconnect(),
    );
  }

  #reconnect(): void {
    clearTimeout(this.#reconnection);
    if (this.#isOpen) this.#reconnection = setTimeout(() => this.#connect(), RECONNECT_MS);
  }

  #see(seen: V1Pod, isGone: boolean): void {
    const pod = this.#pods.get(seen.metadata?.name ?? "");
    if (!pod) return;
    // The first failure is the cause of those after it.
    if (pod.state.is !== "failed") pod.state = stateOf(seen);
    if (pod.state.is !== "failed" && isGone) pod.state = DELETED;
    if (seen.spec?.nodeName) pod.placedAt ??= Date.now();
    pod.isGone = isGone;
    pod.emit("change");
  }
}
