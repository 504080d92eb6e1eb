import { diskLimitMbOf } from "../../catalog/tasks/limits.ts";
import type { TaskImage } from "../../catalog/tasks/task.ts";
import { type HostReading, lowDiskBytes } from "../../guest/protocol.ts";
import type { Unit } from "../../plan/plan.ts";
import type { SandboxBackend } from "../../sandbox/sandbox.ts";
import { unlessAborted } from "../../support/abort.ts";
import { remembered } from "../../support/remembered.ts";
import { type ImageNeed, ImageQueue, nextUseOf } from "./image-queue.ts";
import type { Gate } from "./scheduler.ts";

const LOOK_MS = 1000;
/** A search reads every image on the engine, so a disk that others keep full must not cause one at each look. */
const SEARCH_AGAIN_MS = 5000;
/** How many tasks' images may wait for their first unit, and how many may be on their way on a small host. */
const MOST_AHEAD = 8;
const MOST_FETCHES = 4;
/** Until an image has come to show their size, each further one that is fetched at once needs this much free. */
const UNKNOWN_IMAGE_BYTES = 10 * 2 ** 30;
/** A pull holds its compressed layers too, until they are unpacked. */
const ROOM_PER_IMAGE_BYTE = 1.5;

/** What is kept free for the units' own files. With more than this and the coming images, nothing is removed. */
function reserveOf(diskBytes: number): number {
  return Math.min(5 * 2 ** 30, diskBytes / 4);
}

export interface DiskOptions {
  /** Whether units wait for disk even in a run that has no images to take turns. */
  watchesUnits?: boolean;
  signal: AbortSignal;
  onWait?(reason: string): void;
}

/**
 * Keeps a run within the engine's disk. Tasks' images are fetched ahead in the order of the run and held until their last
 * unit has ended, so a quick model waits for a slow one rather than have an image pulled twice.
 */
export class DiskGate implements Gate, Disposable {
  readonly #backend: SandboxBackend;
  readonly #options: DiskOptions;
  readonly #queue: ImageQueue;
  #timer: NodeJS.Timeout | undefined;
  /** Units that started with their images absent, as one does when nothing else is in flight. */
  readonly #awaited = new Map<ImageNeed, PromiseWithResolvers<void>>();
  /** Only a unit's start renews it, so a run whose brakes pass over its units pulls no more. */
  #mayFetch = 0;
  #fetches = 0;
  #unitsAlone = 0;
  /** A reading costs a container. A run is spared it while it is young or small and has added nothing to the disk. */
  #readsHost = false;
  #host: HostReading | undefined;
  #searchAt = 0;
  #isLow = false;
  #hasSaidLow = false;
  #isClosed = false;
  /** Decisions are made one at a time, each on a fresh reading. None fails, and each has a limit of time. */
  #deciding = Promise.resolve();
  #isWoken = false;

  /** `units` are those that may need a sandbox, in the order of the run. */
  constructor(backend: SandboxBackend, units: readonly Unit[], options: DiskOptions) {
    this.#backend = backend;
    this.#options = options;
    // A cluster's nodes pull and remove images by themselves.
    this.#queue = new ImageQueue(backend.images.room ? units : []);
  }

  admits(): boolean {
    return !this.#isLow;
  }

  isReady(unit: Unit): boolean {
    return this.#queue.needOf(unit)?.state !== "absent";
  }

  /** Holds the unit's images until the result is disposed of. They may still be on their way. */
  async enter(unit: Unit): Promise<Disposable | undefined> {
    this.#timer ??= setInterval(() => this.#look(), LOOK_MS).unref();
    const need = this.#queue.needOf(unit);
    if (need) [need.unitsInFlight, need.isAhead] = [need.unitsInFlight + 1, false];
    this.#mayFetch = MOST_AHEAD - this.#countAhead();
    const room = need?.state === "absent" && remembered(this.#awaited, need, () => Promise.withResolvers<void>());
    if (this.#nextToFetch()) this.#wake();
    if (room) await unlessAborted(room.promise, this.#options.signal).catch(() => {});
    return need && { [Symbol.dispose]: () => void need.unitsInFlight-- };
  }

  /** The unit has ended for good, or will not be run. */
  finish(unit: Unit): void {
    this.#queue.finish(unit);
    if (this.#isLow || (this.#queue.needOf(unit)?.units.size === 0 && this.#nextToFetch())) this.#wake();
  }

  /** For a unit that lacked disk and now runs alone: makes room for all that it may write, and fetches nothing meanwhile. */
  async clearFor(unit: Unit): Promise<Disposable> {
    const { room } = this.#backend.images;
    this.#unitsAlone++;
    const bytes = diskLimitMbOf(unit.task.environment.resources) * 2 ** 20;
    await this.#decide(() => this.#makeRoom(bytes + this.#bytesOfFetch, -1));
    if (room) room.clearedFor = this.#queue.needOf(unit)?.images ?? [];
    return {
      [Symbol.dispose]: () => {
        this.#unitsAlone--;
        if (room) room.clearedFor = [];
      },
    };
  }

  /** For the builds that are tried before the first unit. The next may start from the same images as this one. */
  async afterBuild(image: TaskImage): Promise<void> {
    if (this.#queue.size > 1) await this.#decide(() => this.#makeRoom(this.#bytesOfFetch, Infinity, [image]));
  }

  [Symbol.dispose](): void {
    this.#isClosed = true;
    clearInterval(this.#timer);
  }

  /** An image's size is unknown until it has come, so each is expected to be as large as the largest so far. */
  get #bytesOfFetch(): number {
    return (this.#backend.images.room?.largestBytes ?? 0) * ROOM_PER_IMAGE_BYTE;
  }

  #look(): void {
    this.#readsHost ||= this.#options.watchesUnits || this.#fetches > 0;
    if (this.#readsHost) this.#wake();
  }

  #countAhead(): number {
    return [...this.#queue.held].filter(({ isAhead }) => isAhead).length;
  }

  #nextToFetch(): ImageNeed | undefined {
    const [awaited] = this.#awaited.keys();
    const { cores = 0, freeDiskBytes = 0 } = this.#host ?? {};
    if (this.#fetches >= Math.max(MOST_FETCHES, cores / 2)) return undefined;
    if (this.#bytesOfFetch === 0 && this.#fetches * UNKNOWN_IMAGE_BYTES > freeDiskBytes) return undefined;
    return awaited ?? (this.#mayFetch > 0 && this.#unitsAlone === 0 ? this.#queue.next : undefined);
  }

  #decide(decision: () => Promise<unknown>): Promise<void> {
    this.#deciding = this.#deciding.then(async () => void (await decision()));
    return unlessAborted(this.#deciding, this.#options.signal).catch(() => {});
  }

  #wake(): void {
    if (this.#isWoken) return;
    this.#isWoken = true;
    void this.#decide(async () => {
      this.#isWoken = false;
      const next = this.#nextToFetch();
      const isAwaited = next !== undefined && this.#awaited.has(next);
      const dropsAfter = isAwaited || this.#isLow ? -1 : next ? nextUseOf(next) : Infinity;
      const room = await this.#makeRoom(next ? this.#bytesOfFetch : 0, dropsAfter, next?.images);
      if (!next || next !== this.#nextToFetch() || this.#isClosed || this.#options.signal.aborted) return;
      // The reserve may be used for the very next task. One whose unit is waiting can gain nothing by waiting longer.
      const isDue = this.#countAhead() === 0 && room === "tight";
      if (room === "ample" || isDue || (isAwaited && this.#fetches === 0)) this.#fetch(next);
    });
  }

  /**
   * Removes images until `bytes` more would leave the reserve free, and says how much they would leave. Of those that are
   * held, only ones that are first needed after the place `dropsAfter` in the run may go. An unread disk counts as tight.
   */
  async #makeRoom(bytes: number, dropsAfter: number, alsoKept: readonly TaskImage[] = []) {
    const { room } = this.#backend.images;
    this.#readsHost ||= bytes > 0;
    while (room && this.#readsHost && !this.#isClosed && !this.#options.signal.aborted) {
      // Before the reading, or an image that arrives during it would be in neither.
      const coming = bytes + this.#fetches * this.#bytesOfFetch;
      const host = await this.#backend.readHost().catch(() => undefined);
      this.#host = host;
      if (!host) {
        this.#isLow = false;
        return "tight";
      }
      // A file system that keeps no count reports a total of 0.
      if (host.diskBytes === 0) break;
      const [left, low] = [host.freeDiskBytes - coming, lowDiskBytes(host.diskBytes)];
      this.#isLow = host.freeDiskBytes < low;
      if (left >= reserveOf(host.diskBytes)) break;
      const kept = [...this.#queue.held, ...this.#awaited.keys()].flatMap(({ images }) => images);
      if (bytes > 0 || performance.now() >= this.#searchAt) {
        if (await room.removeOne([...kept, ...alsoKept], this.#queue.later)) continue;
        if (this.#queue.dropOneAfter(dropsAfter)) continue;
        this.#searchAt = performance.now() + SEARCH_AGAIN_MS;
      }
      if (this.#isLow) this.#sayLow(host.freeDiskBytes);
      return left >= low ? "tight" : "none";
    }
    this.#isLow = false;
    return "ample";
  }

  #sayLow(freeBytes: number): void {
    const free = `${Math.round(freeBytes / 2 ** 20)} MB`;
    if (!this.#hasSaidLow) this.#options.onWait?.(`The engine's disk has ${free} free, so units wait for each other.`);
    this.#hasSaidLow = true;
  }

  #fetch(need: ImageNeed): void {
    this.#queue.hold(need);
    need.isAhead = need.unitsInFlight === 0;
    if (need.isAhead) this.#mayFetch--;
    this.#fetches++;
    this.#awaited.get(need)?.resolve();
    this.#awaited.delete(need);
    void Promise.allSettled(need.images.map((image) => this.#backend.images.sandboxImage(image))).then(() => {
      this.#fetches--;
      this.#queue.settle(need);
      if (this.#nextToFetch()) this.#wake();
    });
    if (this.#nextToFetch()) this.#wake();
  }
}
