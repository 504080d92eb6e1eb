import { InputError, UnitError } from "../../support/errors.ts";
import type { ImageSource, Sandbox, SandboxBackend, SandboxSpec } from "../sandbox.ts";
import type { Cluster } from "./cluster.ts";
import { Launcher } from "./launcher.ts";
import type { Placement } from "./placement.ts";
import { GPU_RESOURCE } from "./pod-spec.ts";
import type { Pods } from "./pods.ts";
import { proveSealing, type Sealing } from "./sealing.ts";

const PROBE_RESOURCES = { cpus: 0.5, memoryMb: 128, processes: 64 };

/** Each sandbox is a Pod. It takes over `images` and `pods`, and disposes of them. */
export class KubernetesBackend implements SandboxBackend {
  readonly description: string;
  readonly cluster: Cluster;
  readonly images: ImageSource & Partial<AsyncDisposable>;
  readonly #pods: Pods;
  readonly #placement: Placement;
  readonly launcher: Launcher;
  readonly #closing = new AbortController();
  #sealing: Promise<Sealing> | undefined;

  constructor(cluster: Cluster, images: KubernetesBackend["images"], pods: Pods, placement: Placement) {
    this.description = [cluster.description, placement.runtimeClassName].filter(Boolean).join(" with ");
    this.cluster = cluster;
    this.images = images;
    this.#pods = pods;
    this.#placement = placement;
    this.launcher = new Launcher(cluster, pods, placement);
  }

  /** Proves it once, and again if the proof has lapsed. All who ask meanwhile share the outcome. */
  async sealing(): Promise<Sealing> {
    this.#sealing ??= this.#prove();
    const proof = this.#sealing;
    const sealing = await proof;
    if (!(await sealing.hasLapsed())) return sealing;
    if (this.#sealing === proof) this.#sealing = this.#prove(sealing);
    return this.sealing();
  }

  async start(spec: SandboxSpec): Promise<Sandbox> {
    const sealing = await this.sealing().catch((error) => {
      throw error instanceof InputError ? new UnitError("sandbox", error.message) : error;
    });
    const sandbox = await this.launcher.launch(spec, sealing.confinement);
    if (!(await sealing.hasLapsed())) return sandbox;
    // A Pod that could not reach a listener that was gone has proved nothing.
    await sandbox[Symbol.asyncDispose]();
    return this.start(spec);
  }

  async whyNoGpus(counts: readonly number[]): Promise<string | undefined> {
    // The user may have named a pool that an autoscaler fills only once a Pod asks for it.
    if (Object.keys(this.#placement.nodeSelector ?? {}).length > 0) return undefined;
    const wanted = counts.reduce((sum, count) => sum + count);
    // Few users may list nodes. The scheduler then says what a waiting Pod lacks.
    const nodes = await this.cluster.core.listNode().catch(() => undefined);
    if (!nodes || nodes.items.some(({ status }) => Number(status?.allocatable?.[GPU_RESOURCE]) >= wanted)) return;
    return `no node of this cluster has ${wanted} of ${GPU_RESOURCE}. Add one, name a pool that scales up with --node-selector, or leave the task out.`;
  }

  async readHost(): Promise<undefined> {}

  removeLeftovers(): Promise<void> {
    return this.#pods.removeLeftovers();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#closing.abort();
    await Promise.all([this.#pods[Symbol.asyncDispose](), this.images[Symbol.asyncDispose]?.()]);
  }

  async #prove(lapsed?: Sealing): Promise<Sealing> {
    try {
      await lapsed?.[Symbol.asyncDispose]();
      const image = await this.images.sandboxImage(undefined);
      const probe = { image, resources: PROBE_RESOURCES, signal: this.#closing.signal };
      const sealing = await proveSealing(this.cluster, this.launcher.launch, probe);
      if (!lapsed) await this.launcher.chooseDelivery(probe, sealing.confinement);
      return sealing;
    } catch (error) {
      this.#sealing = undefined;
      throw error;
    }
  }
}
