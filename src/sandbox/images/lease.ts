import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import type Docker from "dockerode";
import { digestOf } from "../../support/digest.ts";

const LABELS = {
  owner: "matrix.lease",
  images: "matrix.lease.images",
  machine: "matrix.lease.machine",
  pid: "matrix.lease.pid",
};
const RENEW_MS = 60_000;
const EXPIRY_MS = 10 * RENEW_MS;
const CALL_LIMIT_MS = 15_000;

export interface FoundLease {
  volume: string;
  owner: string;
  images: string[];
  /** Only of a process on this machine can it be known that it has died. Elsewhere, a lease just lapses. */
  holder: "alive" | "dead" | "silent";
}

/**
 * Tells `matrix clean`, on any machine, that a run is alive and which images it counts on. It is an empty volume, which
 * costs less than any other thing that an engine keeps labels on. Labels cannot change, so each renewal is a new one.
 */
export class ImageLease implements AsyncDisposable {
  readonly #docker: Docker;
  readonly #owner: string;
  readonly #images = new Set<string>();
  #volume: string | undefined;
  #timer: NodeJS.Timeout | undefined;
  #latest = Promise.resolve();
  #waiting: Promise<void> | undefined;

  constructor(docker: Docker, owner: string) {
    this.#docker = docker;
    this.#owner = owner;
  }

  /** Call it before looking for the images. Any but ours needs no lease. */
  hold(images: readonly string[]): Promise<void> {
    const added = images.filter((image) => image.startsWith("matrix/") && !this.#images.has(image));
    if (added.length === 0) return this.#latest;
    for (const image of added) this.#images.add(image);
    this.#timer ??= setInterval(() => this.#renew(), RENEW_MS).unref();
    return this.#renew();
  }

  /** Also removes the leases of processes that were killed. */
  async [Symbol.asyncDispose](): Promise<void> {
    clearInterval(this.#timer);
    this.#timer = undefined;
    await this.#latest;
    const leases = await findLeases(this.#docker).catch(() => []);
    const dead = leases.filter(({ holder }) => holder === "dead").map(({ volume }) => volume);
    await Promise.all([this.#volume, ...dead].map((volume) => this.#remove(volume)));
    this.#volume = undefined;
  }

  /** All who ask during one renewal share the next. It never fails, as the worst outcome is a build done twice. */
  #renew(): Promise<void> {
    this.#waiting ??= this.#latest = this.#latest.then(async () => {
      this.#waiting = undefined;
      const Labels = {
        [LABELS.owner]: this.#owner,
        [LABELS.images]: [...this.#images].join(),
        [LABELS.machine]: thisMachine(),
        [LABELS.pid]: String(process.pid),
      };
      const [Name, previous] = [`matrix-lease-${randomUUID()}`, this.#volume];
      const abortSignal = AbortSignal.timeout(CALL_LIMIT_MS);
      if (!(await this.#docker.createVolume({ Name, Labels, abortSignal }).catch(() => false))) return;
      this.#volume = Name;
      await this.#remove(previous);
    });
    return this.#waiting;
  }

  async #remove(volume: string | undefined): Promise<void> {
    if (volume === undefined) return;
    const options = { abortSignal: AbortSignal.timeout(CALL_LIMIT_MS) };
    await this.#docker
      .getVolume(volume)
      .remove(options)
      .catch(() => {});
  }
}

/** `now` is by the engine's clock, which also dates the leases. */
export async function findLeases(docker: Docker, now = Date.now()): Promise<FoundLease[]> {
  const options = { filters: { label: [LABELS.owner] }, abortSignal: AbortSignal.timeout(CALL_LIMIT_MS) };
  const volumes: (Docker.VolumeInspectInfo & { CreatedAt?: string })[] =
    (await docker.listVolumes(options)).Volumes ?? [];
  return volumes.map(({ Name, Labels, CreatedAt = "" }) => {
    const local = isRunning(Number(Labels[LABELS.pid])) ? "alive" : "dead";
    const remote = now - Date.parse(CreatedAt) > EXPIRY_MS ? "silent" : "alive";
    return {
      volume: Name,
      owner: Labels[LABELS.owner] ?? "",
      images: Labels[LABELS.images]?.split(",") ?? [],
      holder: Labels[LABELS.machine] === thisMachine() ? local : remote,
    };
  });
}

/** Two containers may share a host's name, but not their process ids. */
function thisMachine(): string {
  const [boot, processes] = ["/proc/sys/kernel/random/boot_id", "/proc/self/ns/pid"];
  const isLinux = existsSync(boot) && existsSync(processes);
  return digestOf([hostname(), isLinux && [readFileSync(boot, "utf8"), readlinkSync(processes)]]);
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}
