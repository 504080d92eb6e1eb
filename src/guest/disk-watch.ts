/** Stops a command that takes more disk than its sandbox may have, or than the engine has to spare. */
import { statfsSync } from "node:fs";
import { FILE_BYTES, measureDiskUse } from "./disk-use.ts";
import { type DiskStop, lowDiskBytes } from "./protocol.ts";

const LEAST_FREE_BYTES = 2 ** 20;
/** Looks come closer together as the room shrinks, so that a writer of this speed cannot use it up between two. */
const FASTEST_BYTES_PER_MS = 2 ** 22;
const [LEAST_LOOK_MS, MOST_LOOK_MS] = [10, 200];
/** A neighbour that frees as much as this sandbox takes would hide it, so it is also measured now and then. */
const ROUTINE_MS = 5000;
/** How many times as long as a measurement took until the next: a routine one, and one that the free space calls for. */
const [ROUTINE_PAUSE, URGENT_PAUSE] = [500, 3];

/** The engine's disk, which all sandboxes share. A file system that keeps no count reports a total of 0. */
function readDisk() {
  const { blocks, bavail, bsize, files, ffree } = statfsSync("/");
  const kinds = [
    { total: blocks * bsize, free: bavail * bsize },
    { total: files * FILE_BYTES, free: ffree * FILE_BYTES },
  ].filter(({ total }) => total > 0);
  return {
    kinds,
    free: Math.min(...kinds.map(({ free }) => free)),
    isLow: kinds.some(({ total, free }) => free < lowDiskBytes(total)),
  };
}

/**
 * Asking for the free space costs next to nothing, and the sandbox can have taken no more than the disk has lost. So its
 * files are measured only when that loss could matter.
 */
class DiskMeter {
  disk = readDisk();
  usedBytes = 0;
  /** What it had when the disk last had room. */
  #usedBeforeLow = 0;
  #lostBytes = 0;
  #measuredAt = performance.now();
  #tookMs = 0;
  #measuring: Promise<void> | undefined;

  /** How much more the sandbox can certainly take before `reasonToStop` has one. */
  roomBelow(limitBytes: number): number {
    return Math.min(this.disk.free, limitBytes - this.usedBytes - this.#lostBytes);
  }

  /**
   * On a disk that is low, a sandbox may take no more than it leaves. The quickest writer is then the first to stop, with
   * no word between sandboxes, and one that writes little is never stopped.
   */
  async reasonToStop(limitBytes: number, isLast: boolean): Promise<DiskStop["reason"] | undefined> {
    const before = this.disk.kinds;
    this.disk = readDisk();
    for (const [index, { free }] of this.disk.kinds.entries())
      this.#lostBytes += Math.max(0, (before[index]?.free ?? 0) - free);

    const { free, isLow } = this.disk;
    const reasonAt = (bytes: number) =>
      bytes > limitBytes ? "limit" : isLow && bytes - this.#usedBeforeLow > free ? "shortage" : undefined;
    const waitedMs = performance.now() - this.#measuredAt;
    const isUrgent = reasonAt(this.usedBytes + this.#lostBytes) && (isLast || waitedMs > this.#tookMs * URGENT_PAUSE);
    if (!isUrgent && (isLast || waitedMs < Math.max(ROUTINE_MS, this.#tookMs * ROUTINE_PAUSE))) return undefined;
    this.#measuring ??= this.#measure().finally(() => (this.#measuring = undefined));
    await this.#measuring;
    return reasonAt(this.usedBytes);
  }

  async #measure(): Promise<void> {
    const [startedAt, { isLow }] = [performance.now(), this.disk];
    this.#lostBytes = 0;
    // Out of descriptors or memory, it is tried again later.
    this.usedBytes = await measureDiskUse().catch(() => this.usedBytes);
    if (!isLow) this.#usedBeforeLow = this.usedBytes;
    this.#measuredAt = performance.now();
    this.#tookMs = this.#measuredAt - startedAt;
  }
}

const meter = new DiskMeter();

/** It stays, so that any later command tells the host of a side service that was stopped. */
let shortage: DiskStop | undefined;

/** Looks while a command runs, because the sandbox that filled the disk may be gone by the time this one ends. */
export class DiskWatch {
  readonly #limitBytes: number;
  readonly #stop: () => void;
  #timer: NodeJS.Timeout | undefined;
  #isOver = false;
  #wasFull = false;
  #overLimit: DiskStop | undefined;

  constructor(limitBytes: number | undefined, stop: () => void) {
    this.#limitBytes = limitBytes ?? Number.POSITIVE_INFINITY;
    this.#stop = stop;
    this.#lookLater();
  }

  stopLooking(): void {
    this.#isOver = true;
    clearTimeout(this.#timer);
  }

  /** After `stopLooking`, with one last look at what the command left. */
  async report(): Promise<{ diskFull: boolean; diskStop?: DiskStop }> {
    await this.#look();
    return { diskFull: this.#wasFull, diskStop: this.#overLimit ?? shortage };
  }

  #lookLater(): void {
    const delayMs = meter.roomBelow(this.#limitBytes) / FASTEST_BYTES_PER_MS;
    const look = async () => {
      await this.#look();
      if (!this.#isOver) this.#lookLater();
    };
    this.#timer = setTimeout(look, Math.min(MOST_LOOK_MS, Math.max(LEAST_LOOK_MS, delayMs)));
  }

  async #look(): Promise<void> {
    if (this.#overLimit) return;
    const reason = await meter.reasonToStop(this.#limitBytes, this.#isOver);
    this.#wasFull ||= meter.disk.free < LEAST_FREE_BYTES;
    if (reason === "limit") this.#overLimit = { reason, bytes: meter.usedBytes };
    // A command that has ended was not stopped, and owes nothing to a disk that never filled.
    else if (reason && !this.#isOver) shortage ??= { reason, bytes: meter.usedBytes };
    if (!this.#isOver && (reason || this.#wasFull)) this.#stop();
  }
}
