import type { Socket } from "node:net";
import { pipeline } from "node:stream";
import type Docker from "dockerode";
import { DEFAULT_RESOURCES } from "../../catalog/tasks/task.ts";
import { duplexOf } from "../../guest/streams.ts";
import { unlessAborted, withinLimit } from "../../support/abort.ts";
import { messageOf, UnitError } from "../../support/errors.ts";
import type { GuestConnection } from "../channel.ts";
import { type ContainerSpec, containersOf, seedingMounts } from "../containers.ts";
import { GuestSandbox } from "../guest-sandbox.ts";
import { HostMonitor, MONITOR_RESOURCES } from "../host-monitor.ts";
import { BUSYBOX } from "../layout.ts";
import type { HostReading, ImageSource, Sandbox, SandboxBackend, SandboxSpec } from "../sandbox.ts";
import { containerOptions, OWNER_LABEL } from "./container-options.ts";
import { demultiplex } from "./demultiplex.ts";
import type { DockerEngine } from "./engine.ts";
import { type HeldVolume, holderPathOf, withMounts } from "./volumes.ts";

const CALL_LIMIT_MS = 120_000;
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
  readonly #monitor = new HostMonitor(async (signal) => {
    const image = await unlessAborted(this.images.sandboxImage(undefined), signal);
    const spec = { image, resources: MONITOR_RESOURCES, signal };
    const [own] = containersOf(spec);
    // Another runtime may show a machine of its own.
    return new GuestSandbox((await this.#launch(own, new Map(), {})).connection, spec);
  });

  constructor(engine: DockerEngine, images: ImageSource, owner: string, runtime?: string, lease?: AsyncDisposable) {
    this.description = runtime ? `${engine.description} with ${runtime}` : engine.description;
    this.images = images;
    this.#docker = engine.docker;
    this.#isPodman = engine.isPodman;
    this.#owner = owner;
    this.#runtime = runtime;
    this.#lease = lease;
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
      // A task's image may declare volumes of its own, which would be inherited too.
      const image = await this.images.sandboxImage(undefined);
      const path = holderPathOf(index);
      const options = containerOptions({ image, resources: DEFAULT_RESOURCES }, this.#owner);
      const holder = await create({ ...options, Volumes: { [path]: {} } });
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
      const seeder = await create({ ...options, HostConfig, Entrypoint: [BUSYBOX, "true"] });
      await start(seeder);
    }
    return held;
  }

  /** `host` is the container whose loopback it shares. */
  async #launch(
    spec: ContainerSpec,
    held: ReadonlyMap<number, HeldVolume>,
    { host, runtime }: { host?: string; runtime?: string },
  ): Promise<{ connection: GuestConnection; id: string }> {
    let container: Docker.Container | undefined;
    let socket: Socket | undefined;
    try {
      const options = withMounts(containerOptions(spec, this.#owner, host, runtime), spec.mounts, held, this.#isPodman);
      container = await this.#create(options);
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

function call<Result>(request: (limit: { abortSignal: AbortSignal }) => Promise<Result>, limitMs = CALL_LIMIT_MS) {
  return withinLimit(limitMs, (abortSignal) => request({ abortSignal }));
}

function start(container: Docker.Container): Promise<unknown> {
  return call((limit) => container.start(limit));
}

/** `container.attach` sends its options as a body, which can end up in the guest's stdin. This request has none. */
function attach(container: Docker.Container): Promise<Socket> {
  return new Promise((resolve, reject) => {
    const request = {
      path: `/containers/${container.id}/attach?`,
      method: "POST",
      options: { stream: true, stdin: true, stdout: true, stderr: true },
      file: Buffer.alloc(0),
      hijack: true,
      isStream: true,
      statusCodes: { 200: true },
    };
    const timer = setTimeout(() => reject(new Error("the engine did not answer")), CALL_LIMIT_MS);
    container.modem.dial(request, (error: Error | null, socket: Socket) => {
      clearTimeout(timer);
      if (error) reject(error);
      else resolve(socket);
    });
  });
}

function connectionOver(socket: Socket, container: Docker.Container): GuestConnection {
  let stderr = "";
  const stdout = demultiplex((chunk) => {
    stderr = `${stderr}${chunk}`.slice(-2000);
  });
  // A failure reaches the channel through `stdout`.
  pipeline(socket, stdout, () => {});
  return {
    stream: duplexOf(stdout, socket).on("error", () => {}),
    diagnostics: () => stderr,
    async close() {
      socket.destroy();
      await removal(container, EXIT_GRACE_MS).catch(() => remove(container));
    },
  };
}

async function removal(container: Docker.Container, limitMs: number): Promise<void> {
  await call((limit) => container.wait({ condition: "removed", ...limit }), limitMs).catch((error) => {
    if (error.statusCode !== 404) throw error;
  });
}

/** Never fails: a unit's result stands even if the engine is gone, and the next run sweeps up. */
async function remove(container: Docker.Container): Promise<void> {
  await call((limit) => container.remove({ force: true, v: true, ...limit }))
    .catch((error) => (error.statusCode === 409 ? removal(container, CALL_LIMIT_MS) : undefined))
    .catch(() => {});
}
