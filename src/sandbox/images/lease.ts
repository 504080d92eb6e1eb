import type Docker from "dockerode";
import { OWNER_LABEL } from "../docker/container-options.ts";
import { holderIn, holderLabels } from "../lease-holder.ts";
import { changeClaim, findClaims } from "./claims.ts";
import { readNotes, removeNotes, writeNote } from "./notes.ts";

const IMAGES = "matrix.lease.images";
const RENEW_MS = 60_000;
const EXPIRY_MS = 10 * RENEW_MS;

interface FoundLease {
  volume: string;
  owner: string;
  /** Names and ids. */
  images: Set<string>;
  /** One on another machine is never known to have died, and just falls silent. */
  holder: "alive" | "dead" | "silent";
}

/**
 * Tells `matrix clean` and other runs, on any machine, that a run is alive and which images it counts on. They
 * also join its project's claim, which outlasts it.
 */
export class ImageLease implements AsyncDisposable {
  readonly #docker: Docker;
  readonly #owner: string;
  readonly #project: string;
  readonly #images = new Set<string>();
  readonly #unclaimed = new Set<string>();
  #notes: { volume: string }[] = [];
  #timer: NodeJS.Timeout | undefined;
  #latest = Promise.resolve();
  #waiting: Promise<void> | undefined;
  #claimed = Promise.resolve();
  #isOver = false;

  constructor(docker: Docker, owner: string, project = ".") {
    this.#docker = docker;
    this.#owner = owner;
    this.#project = project;
  }

  /** Call it before looking for the images. */
  hold(images: readonly string[]): Promise<void> {
    const added = images.filter((image) => !this.#images.has(image));
    if (added.length === 0 || this.#isOver) return this.#latest;
    for (const image of added) for (const names of [this.#images, this.#unclaimed]) names.add(image);
    this.#timer ??= setInterval(() => this.#renew(), RENEW_MS).unref();
    return this.#renew();
  }

  release(images: readonly string[]): Promise<void> {
    return images.filter((image) => this.#images.delete(image)).length > 0 ? this.#renew() : this.#latest;
  }

  /** The leases of all live runs, with what this one holds by now. */
  async live(): Promise<{ images: ReadonlySet<string> }[]> {
    const { live } = await judgeLeases(this.#docker, await this.#docker.listContainers());
    return [{ images: this.#images }, ...live.filter(({ owner }) => owner !== this.#owner)];
  }

  async claims(): ReturnType<typeof findClaims> {
    await this.#claimed;
    return findClaims(this.#docker, this.#project);
  }

  /** Takes images out of the project's claim. If that fails, they only stay for longer. */
  disclaim(images: string[]): Promise<void> {
    const drop = () =>
      changeClaim(this.#docker, this.#project, { drop: images.filter((each) => !this.#images.has(each)) });
    this.#claimed = this.#claimed.then(drop).catch(() => {});
    return this.#claimed;
  }

  /** Also removes the leases of processes that were killed. */
  async [Symbol.asyncDispose](): Promise<void> {
    clearInterval(this.#timer);
    this.#isOver = true;
    await this.#latest;
    const [leases] = await Promise.all([findLeases(this.#docker).catch(() => []), this.#claimed]);
    await removeNotes(this.#docker, [...this.#notes.splice(0), ...leases.filter(({ holder }) => holder === "dead")]);
  }

  /** All who ask during one renewal share the next. It never fails, as the worst outcome is a pull or build done twice. */
  #renew(): Promise<void> {
    if (this.#isOver) return this.#latest;
    this.#waiting ??= this.#latest = this.#latest.then(async () => {
      this.#waiting = undefined;
      this.#claimed = this.#claimed.then(() => this.#claim());
      const labels = { [IMAGES]: [...this.#images].join(), ...holderLabels() };
      const volume = await writeNote(this.#docker, "lease", this.#owner, labels).catch(() => undefined);
      if (volume) await removeNotes(this.#docker, this.#notes.splice(0, 1, { volume }));
    });
    return this.#waiting;
  }

  /** Nothing waits for it, since the lease protects the same images meanwhile. */
  async #claim(): Promise<void> {
    const names = [...this.#unclaimed];
    if (names.length === 0) return;
    try {
      await changeClaim(this.#docker, this.#project, { add: names });
      for (const name of names) this.#unclaimed.delete(name);
    } catch {
      // The next renewal tries again.
    }
  }
}

/** Parts the engine's leases into those of live runs and the rest. `owners` are those runs. */
export async function judgeLeases(docker: Docker, containers: readonly Docker.ContainerInfo[]) {
  const leases = await findLeases(docker, Date.parse((await docker.info()).SystemTime));
  const ownersOf = (holder: FoundLease["holder"]) =>
    new Set(leases.filter((lease) => lease.holder === holder).map(({ owner }) => owner));
  // A sandbox ends with its runner. One that still runs shows a runner that is alive, though it may be suspended.
  const running = containers.filter(({ State }) => State === "running" || State === "paused");
  const owners = new Set(running.flatMap(({ Labels }) => Labels[OWNER_LABEL] ?? []))
    .difference(ownersOf("dead"))
    .union(ownersOf("alive"));
  const { live = [], lapsed = [] } = Object.groupBy(leases, ({ owner, holder }) =>
    holder !== "dead" && owners.has(owner) ? "live" : "lapsed",
  );
  return { live, lapsed, owners };
}

/** `now` is by the engine's clock, which also dates the leases. */
async function findLeases(docker: Docker, now = Date.now()): Promise<FoundLease[]> {
  return (await readNotes(docker, "lease")).map(({ volume, subject, labels, writtenAt }) => ({
    volume,
    owner: subject,
    images: new Set(labels[IMAGES]?.split(",")),
    holder: holderIn(labels) ?? (now - writtenAt > EXPIRY_MS ? "silent" : "alive"),
  }));
}
