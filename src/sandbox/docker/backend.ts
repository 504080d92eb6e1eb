import type { Socket } from "node:net";
import type Docker from "dockerode";
import { DEFAULT_RESOURCES } from "../../catalog/tasks/task.ts";
import { duplexOf } from "../../guest/streams.ts";
import { unlessAborted } from "../../support/abort.ts";
import { messageOf, UnitError } from "../../support/errors.ts";
import type { GuestConnection } from "../channel.ts";
import { type ContainerSpec, containersOf, seedingMounts } from "../containers.ts";
import { GuestSandbox } from "../guest-sandbox.ts";
import { HostMonitor, MONITOR_RESOURCES } from "../host-monitor.ts";
import { BUSYBOX } from "../layout.ts";
import type { HostReading, ImageSource, Sandbox, SandboxBackend, SandboxSpec } from "../sandbox.ts";
import { attach, call, outputOf, removal, remove, start } from "./calls.ts";
import { containerOptions, MONITOR_LABEL, OWNER_LABEL } from "./container-options.ts";
import type { DockerEngine } from "./engine.ts";
import { SharedVolumes } from "./shared-volumes.ts";
import { type HeldVolume, holderPathOf, withMounts } from "./volumes.ts";

const EXIT_GRACE_MS = 5_000;
/** The second is how Windows shows its GPUs to a container. */
const HAS_GPU = "ls /dev/nvidia[0-9]* || ls /dev/dxg";

export class DockerBackend implements SandboxBackend {
  readonly description: string;
  readonly images: ImageSource;
  readonly #docker: Docker;
  readonly #isPodman: boolean;
  readonly #owner: string;
  readonly #runtime: string | undefined;
  readonly #lease: AsyncDisposable | undefined;
  readonly #shared: SharedVolumes;
  readonly #monitor = new HostMonitor(async (signal) => {
    const image = await unlessAborted(this.images.sandboxImage(undefined), signal);
    const spec = { image, resources: MONITOR_RESOURCES, signal };
    const [own] = containersOf(spec);
    // Another runtime may show a machine of its own.
    const { connection } = await this.#launch(own, new Map(), { labels: { [MONITOR_LABEL]: "" } });
    return new GuestSandbox(connection, spec);
  });

  constructor(engine: DockerEngine, images: ImageSource, owner: string, runtime?: string, lease?: AsyncDisposable) {
    this.description = runtime ? `${engine.description} with ${runtime}` : engine.description;
    this.images = images;
    this.#docker = engine.docker;
    this.#isPodman = engine.isPodman;
    this.#owner = owner;
    this.#runtime = runtime;
    this.#lease = lease;
    this.#shared = new SharedVolumes(engine.docker, owner);
  }

  async start(spec: SandboxSpec): Promise<Sandbox> {
    // Each container has a network stack of its own there, so the agent would be blamed for a service it cannot reach.
    if (spec.sidecars?.length && /runsc|gvisor/i.test(this.#runtime ?? "")) {
      throw new UnitError("sandbox", "under gVisor, side services share no loopback. Run this task without --runtime.");
    }
    const [own, ...beside] = containersOf(spec);
    await using holders = new AsyncDisposableStack();
    const held = await this.#makeVolumes(spec, holders).catch((error) => {
      throw new UnitError("sandbox", `could not make a volume: ${messageOf(error)}`);
    });
    const { connection, id } = await this.#launch(own, held, { runtime: this.#runtime });
    const sidecars: Sandbox[] = [];
    const closeAfterSidecars = async () => {
      await Promise.all(sidecars.map((sidecar) => sidecar[Symbol.asyncDispose]()));
      // Podman gives up removing a container that exits while others share its loopback.
      if (sidecars.length > 0) await remove(this.#docker.getContainer(id));
      await connection.close();
    };
    const sandbox = new GuestSandbox({ ...connection, close: closeAfterSidecars }, spec, sidecars);
    try {
      for (const each of beside) {
        const sidecar = await this.#launch(each, held, { host: id, runtime: this.#runtime });
        sidecars.push(new GuestSandbox(sidecar.connection, each));
      }
      return sandbox;
    } catch (error) {
      await sandbox[Symbol.asyncDispose]();
      throw error;
    }
  }

  readHost(): Promise<HostReading | undefined> {
    return this.#monitor.read();
  }

  /** Tries it, since an engine does not say what it has. Podman may accept the request and give nothing. */
  async whyNoGpus(counts: readonly number[]): Promise<string | undefined> {
    const remedy = "Use an engine with NVIDIA's Container Toolkit and enough GPUs, or leave the task out.";
    const image = await this.images.sandboxImage(undefined);
    try {
      await using trial = await this.start({ image, resources: { ...DEFAULT_RESOURCES, gpus: Math.max(...counts) } });
      const { exitCode } = await trial.run({ argv: [BUSYBOX, "sh", "-c", HAS_GPU], cwd: "/" });
      return exitCode === 0 ? undefined : `${this.description} gave a container none. ${remedy}`;
    } catch (error) {
      return `${this.description} ${messageOf(error).trim()}. ${remedy}`;
    }
  }

  /** The volumes stay when `holders` is disposed of, if a container uses them by then. */
  async #makeVolumes(spec: SandboxSpec, holders: AsyncDisposableStack) {
    const create = async (options: Docker.ContainerCreateOptions) => {
      return holders.adopt(await this.#create(options), remove);
    };
    const held = new Map<number, HeldVolume>();
    for (const [index, { memoryBytes }] of (spec.volumes ?? []).entries()) {
      if (memoryBytes) continue;
      // Whatever else it mounted would be inherited too, and a task's image may declare volumes of its own.
      const image = await this.images.sandboxImage(undefined);
      const path = holderPathOf(index);
      const options = containerOptions({ image, resources: DEFAULT_RESOURCES }, this.#owner);
      const HostConfig = { ...options.HostConfig, Binds: [] };
      const holder = await create({ ...options, HostConfig, Volumes: { [path]: {} } });
      const { Mounts } = await call((limit) => holder.inspect(limit));
      held.set(index, { holder: holder.id, name: `${Mounts.find(({ Destination }) => Destination === path)?.Name}` });
    }
    // An empty volume is filled from the first container that Docker makes or Podman starts, so these go first.
    const [own, ...sidecars] = containersOf(spec);
    for (const each of [...sidecars, own]) {
      const mounts = seedingMounts(each);
      if (mounts.length === 0) continue;
      const plain = containerOptions({ ...each, resources: DEFAULT_RESOURCES }, this.#owner, undefined, this.#runtime);
      const options = withMounts(plain, mounts, held, this.#isPodman);
      // Podman would take the folder's owner from whichever of a volume's two mounts it came to first.
      const HostConfig = { ...options.HostConfig, ...(this.#isPodman && { VolumesFrom: [] }) };
      await this.#shared.make(each.image);
      const seeder = await create({ ...options, HostConfig, Entrypoint: [BUSYBOX, "true"] });
      await this.#shared.fill(seeder, each);
      await start(seeder);
    }
    return held;
  }

  /** `host` is the container whose loopback it shares. */
  async #launch(
    spec: ContainerSpec,
    held: ReadonlyMap<number, HeldVolume>,
    { host, runtime, labels }: { host?: string; runtime?: string; labels?: Record<string, string> },
  ): Promise<{ connection: GuestConnection; id: string }> {
    let container: Docker.Container | undefined;
    let socket: Socket | undefined;
    try {
      const options = withMounts(containerOptions(spec, this.#owner, host, runtime), spec.mounts, held, this.#isPodman);
      await this.#shared.make(spec.image);
      container = await this.#create({ ...options, Labels: { ...options.Labels, ...labels } });
      await this.#shared.fill(container, spec);
      socket = await attach(container);
      const connection = connectionOver(socket, container);
      await start(container);
      return { connection, id: container.id };
    } catch (error) {
      socket?.destroy();
      if (container) await remove(container);
      throw new UnitError("sandbox", `could not start a container: ${messageOf(error)}`);
    }
  }

  #create(options: Docker.ContainerCreateOptions): Promise<Docker.Container> {
    return call((limit) => this.#docker.createContainer({ ...options, ...limit }));
  }

  async removeLeftovers(): Promise<void> {
    const filters = { label: [`${OWNER_LABEL}=${this.#owner}`] };
    const leftovers = await call((limit) => this.#docker.listContainers({ all: true, filters, ...limit })).catch(
      () => [],
    );
    await Promise.all(leftovers.map(({ Id }) => remove(this.#docker.getContainer(Id))));
  }

  /** Each container ends with its own connection. */
  async [Symbol.asyncDispose](): Promise<void> {
    await this.#monitor[Symbol.asyncDispose]();
    await this.#lease?.[Symbol.asyncDispose]();
  }
}

function connectionOver(socket: Socket, container: Docker.Container): GuestConnection {
  const { stdout, diagnostics } = outputOf(socket);
  return {
    stream: duplexOf(stdout, socket).on("error", () => {}),
    diagnostics,
    async close() {
      socket.destroy();
      await removal(container, EXIT_GRACE_MS).catch(() => remove(container));
    },
  };
}
