import type Docker from "dockerode";
import { type TaskImage, taskImageKey } from "../../catalog/tasks/task.ts";
import { withinLimit } from "../../support/abort.ts";
import { remembered } from "../../support/remembered.ts";
import type { ImageRoom } from "../sandbox.ts";
import { withTheirBuildCache } from "./build-cache.ts";
import type { ImageLease } from "./lease.ts";
import { removeNotes } from "./notes.ts";
import { findOwnImages, isListedIn, isStillOwn, namesOf, type OwnImage } from "./own-images.ts";

const REMOVAL_LIMIT_MS = 5 * 60_000;

type Key = ReturnType<typeof taskImageKey>;

/** Gives back the disk of images that were pulled or built for tasks. The guest's and the harnesses' always stay. */
export class Eviction implements ImageRoom {
  largestBytes = 0;
  clearedFor: readonly TaskImage[] = [];
  readonly #docker: Docker;
  readonly #lease: ImageLease;
  readonly #onRelease: (tasks: Key[], names: string[]) => void;
  /** The images that each task's image is, or is built from. */
  readonly #parts = new Map<Key, Set<string>>();
  readonly #ids = new Map<string, string>();
  readonly #held = new Set<Key>();
  #removal: Promise<unknown> = Promise.resolve();

  /** After `onRelease`, those images must be looked for anew. */
  constructor(docker: Docker, lease: ImageLease, onRelease: (tasks: Key[], names: string[]) => void) {
    this.#docker = docker;
    this.#lease = lease;
    this.#onRelease = onRelease;
  }

  /** Keeps the image called `name` for as long as the task's image is kept. */
  async holdFor(task: TaskImage, name: string, find: () => Promise<Docker.ImageInspectInfo>) {
    this.#held.add(taskImageKey(task));
    remembered(this.#parts, taskImageKey(task), () => new Set()).add(name);
    void this.#lease.hold([name]);
    // It may be the very one that is being removed.
    await this.#removal;
    const image = await find();
    this.#ids.set(name, image.Id);
    void this.#lease.hold([image.Id]);
    return image;
  }

  /** Those of the guest and the harnesses say nothing of the tasks' sizes. */
  noteMade(name: string, bytes: number): void {
    const isOfTask = this.#held.values().some((task) => this.#parts.get(task)?.has(name));
    if (isOfTask) this.largestBytes = Math.max(this.largestBytes, bytes);
  }

  isClearedFor(name: string): boolean {
    return this.clearedFor.some((task) => this.#partsOf(taskImageKey(task)).includes(name));
  }

  async removeOne(kept: readonly TaskImage[], later: readonly TaskImage[]): Promise<boolean> {
    await this.#releaseAllBut(kept);
    const turns = new Map<string, number>();
    for (const [turn, task] of later.entries()) {
      for (const name of this.#partsOf(taskImageKey(task))) if (!turns.has(name)) turns.set(name, turn);
    }
    const turnOf = ({ name }: OwnImage) => turns.get(name) ?? later.length;
    const removeFirst = async () => {
      const spare = (await this.#findSpare()).sort((a, b) => turnOf(b) - turnOf(a) || a.madeAt - b.madeAt);
      for (const image of spare) if (await this.#remove(image)) return true;
      return false;
    };
    // If the engine fails, the units will meet that fault too, and report it.
    const removal = withinLimit(REMOVAL_LIMIT_MS, removeFirst).catch(() => false);
    this.#removal = removal;
    return removal;
  }

  #partsOf(task: Key): string[] {
    return [...(this.#parts.get(task) ?? (typeof task === "string" ? [task] : []))];
  }

  #releaseAllBut(kept: readonly TaskImage[]): Promise<void> {
    const tasks = [...this.#held.difference(new Set(kept.map(taskImageKey)))];
    for (const task of tasks) this.#held.delete(task);
    const withIds = (names: string[]) => new Set(names.flatMap((name) => [name, this.#ids.get(name) ?? name]));
    const needed = withIds([...this.#held].flatMap((task) => this.#partsOf(task)));
    const released = [...withIds(tasks.flatMap((task) => this.#partsOf(task))).difference(needed)];
    this.#onRelease(tasks, released);
    return this.#lease.release(released);
  }

  async #findSpare(): Promise<OwnImage[]> {
    const made = await findOwnImages(this.#docker, await this.#docker.listImages());
    const [live, { own, others }] = await Promise.all([this.#lease.live(), this.#lease.claims()]);
    const used = new Set((await this.#docker.listContainers({ all: true })).map(({ ImageID }) => ImageID));
    const idle = made
      .filter((image) => image.note || (image.name.startsWith("matrix/task:") && isListedIn(image, own)))
      .filter((image) => !image.hasOtherNames && !used.has(image.id) && !isListedIn(image, live));
    const { spare = [], theirs = [] } = Object.groupBy(idle, (image) =>
      isListedIn(image, others) ? "theirs" : "spare",
    );
    // Or two projects that both lack room would keep an image for each other.
    if (theirs.some((image) => isListedIn(image, own))) await this.#lease.disclaim(theirs.flatMap(namesOf));
    return spare;
  }

  async #remove(image: OwnImage): Promise<boolean> {
    const removeUnlessHeld = async () => {
      // Looking at the build cache takes a while, in which a run may have come to count on it.
      if (isListedIn(image, await this.#lease.live())) return false;
      const removal = this.#docker.getImage(image.name).remove();
      return removal.then(
        () => true,
        () => false,
      );
    };
    const isOwn = await isStillOwn(this.#docker, image);
    const isRemoved = isOwn && (await withTheirBuildCache(this.#docker, removeUnlessHeld));
    if (image.note && (isRemoved || !isOwn)) await removeNotes(this.#docker, [image.note]);
    if (isRemoved) void this.#lease.disclaim(namesOf(image));
    return isRemoved;
  }
}
