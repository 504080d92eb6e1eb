import { setTimeout as sleep } from "node:timers/promises";
import { accessOf } from "../../plan/grants.ts";
import type { Unit } from "../../plan/plan.ts";
import { remembered } from "../../support/remembered.ts";
import { hostServersOf } from "../live/host-ports.ts";
import { gpusOf } from "../prepare/check-gpus.ts";
import { defaultConcurrency } from "../prepare/limits.ts";
import type { MeasuredBackend } from "../services.ts";
import { HostLoad } from "./host-load.ts";
import { Place } from "./place.ts";
import { toFreeCores, toFreeMemory } from "./relief.ts";
import type { Gate } from "./scheduler.ts";
import { Starts } from "./starts.ts";

/** Ready threads for each core, up to which units start. A short queue fills every gap, and a quiet host has none. */
const THREADS_PER_CORE = { usual: 1.5, quiet: 0.5 };
/** Of the time, on the runner's one thread, which carries every unit's traffic. */
const BUSY_RUNNER = 0.85;
/** A run of no more units than this never waits for a reading, and a short one takes none. */
const BEFORE_ANY_READING = 2;

const READ_MS = 100;
/** An older reading is from a host that is too busy to answer. */
const FRESH_MS = 1000;
/** For what was freed to show in the readings. */
const RELIEF_PAUSE_MS = 300;
/** After pressure, the number of places grows by a quarter for each such time without any. */
const CALM_MS = 30_000;

/**
 * Sets the number of units in flight by measuring the engine's host. Units start while it has processor time and memory
 * to spare. What a unit will need later is unknown, so under pressure the newest are stopped, to be continued later.
 */
export class Admission implements Gate, Disposable {
  /** A quiet host is for units that ran out of time on a busy one. */
  pace: keyof typeof THREADS_PER_CORE = "usual";
  readonly #backend: MeasuredBackend;
  readonly #onPressure: (reason: string) => void;
  /** The number of places where the host cannot be read, and for units that use what a reading does not show. */
  readonly #unmeasured = defaultConcurrency();
  readonly #load = new HostLoad();
  readonly #starts = new Starts();
  readonly #places = new Set<Place>();
  /** A unit keeps its rank when it is continued, or it could be the newest every time. */
  readonly #ranks = new Map<Unit, number>();
  #ceiling = Infinity;
  #calmSince = 0;
  #readAt = 0;
  #runnerLoad = 0;
  #lastLacking = "";
  #isBlind = false;
  #isWatching = false;
  #isRelieving = false;
  #isClosed = false;

  constructor(backend: MeasuredBackend, onPressure: (reason: string) => void) {
    this.#backend = backend;
    this.#onPressure = onPressure;
  }

  admits(unit: Unit): boolean {
    const [load, inFlight] = [this.#load, this.#places.size];
    if (inFlight >= this.#ceiling) return false;
    if (this.#isBlind) return inFlight < this.#unmeasured;
    if (load.cores === 0) {
      const hasPlace = inFlight < Math.min(BEFORE_ANY_READING, this.#unmeasured);
      if (!hasPlace) void this.#watch();
      return hasPlace;
    }
    const isFresh = performance.now() - this.#readAt < FRESH_MS;
    if (!isFresh || !load.hasSpareMemory || this.#runnerLoad > BUSY_RUNNER) return false;
    const alike = usesUnmeasured(unit) ? [...this.#places].filter((place) => usesUnmeasured(place.unit)) : [];
    if (alike.length >= this.#unmeasured) return false;
    const [isLight, perCore] = [this.#starts.isLight(unit.harness), THREADS_PER_CORE[this.pace]];
    // Other programs may keep a host busy for ever, and the run still gets its share: one or two units for each core.
    if ((inFlight + 1) * (isLight ? 0.5 : 1) <= load.cores * Math.min(1, perCore)) return true;
    const spareThreads = load.cores * perCore - load.readyThreads;
    return isLight && this.pace === "usual"
      ? this.#starts.hasRoomForLight(spareThreads, load.cores)
      : this.#starts.hasRoomFor(unit.harness, spareThreads);
  }

  /** A unit that only lacks a grade may never start a sandbox. The start of one that others wait for is weighed for them. */
  enter(unit: Unit, { needsSandbox, isAwaited }: { needsSandbox: boolean; isAwaited: boolean }): Place {
    const place = new Place(unit, this.#backend);
    if (this.#places.size === 0) this.#load.takeAsIdle();
    this.#places.add(place);
    this.#starts.add(place, needsSandbox);
    remembered(this.#ranks, unit, () => this.#ranks.size);
    if ((this.#places.size > 1 || isAwaited) && !this.#isWatching) void pause(FRESH_MS).then(() => this.#watch());
    return place;
  }

  /** If the kernel killed for memory, the readings miss a limit, such as that of a container around the engine. */
  leave(place: Place, wasKilledForMemory: boolean): void {
    if (wasKilledForMemory) this.#limitTo(Math.min(this.#ceiling, this.#places.size / 2));
    this.#places.delete(place);
    this.#starts.end(place);
  }

  [Symbol.dispose](): void {
    this.#isClosed = true;
  }

  async #watch(): Promise<void> {
    if (this.#isWatching) return;
    this.#isWatching = true;
    for (let used = performance.eventLoopUtilization(); !this.#isClosed; await pause(READ_MS)) {
      const reading = await this.#backend.readHost();
      this.#readAt = performance.now();
      this.#isBlind = !reading;
      this.#runnerLoad += (performance.eventLoopUtilization(used).utilization - this.#runnerLoad) / 4;
      used = performance.eventLoopUtilization();
      this.#starts.weighDue();
      if (reading) this.#load.add(reading, this.#readAt);
      const { hasSpareMemory, missingBytes, isOverloaded } = this.#load;
      if (reading && (missingBytes > 0 || isOverloaded)) void this.#relieve();
      if (reading && (!hasSpareMemory || isOverloaded)) this.#calmSince = this.#readAt;
      const isHeldBack = this.#places.size >= this.#ceiling;
      if (isHeldBack && this.#readAt - this.#calmSince > CALM_MS) this.#limitTo(this.#ceiling * 1.25 + 1);
    }
  }

  async #relieve(): Promise<void> {
    if (this.#isRelieving) return;
    this.#isRelieving = true;
    const units = await this.#measurePlaces();
    const { missingBytes, isOverloaded, cores } = this.#load;
    const lacksMemory = missingBytes > 0;
    const excess = lacksMemory ? toFreeMemory(units, missingBytes) : isOverloaded ? toFreeCores(units, cores) : [];
    if (excess.length > 0) this.#limitTo(units.length - excess.length);
    const lacking = lacksMemory ? "memory" : "processor time";
    for (const { place } of excess.filter(({ canContinue }) => canContinue || lacksMemory)) {
      place.stop(lacking);
      if (lacking !== this.#lastLacking) {
        this.#onPressure(`The host is short of ${lacking}, so the newest units stop, and go on later.`);
      }
      this.#lastLacking = lacking;
    }
    await pause(lacksMemory ? RELIEF_PAUSE_MS : FRESH_MS);
    this.#isRelieving = false;
  }

  /** From the oldest to the newest. */
  async #measurePlaces() {
    const isRunning = (place: Place) => this.#places.has(place) && !place.stopped.aborted;
    const rankOf = ({ unit }: Place) => this.#ranks.get(unit) ?? 0;
    const places = [...this.#places].filter(isRunning).sort((a, b) => rankOf(a) - rankOf(b));
    const measure = async (place: Place) => ({ place, canContinue: canContinue(place.unit), ...(await place.usage()) });
    return (await Promise.all(places.map(measure))).filter(({ place }) => isRunning(place));
  }

  #limitTo(places: number): void {
    this.#ceiling = Math.max(1, Math.floor(places));
    this.#calmSince = performance.now();
  }
}

function pause(ms: number): Promise<void> {
  return sleep(ms, undefined, { ref: false });
}

/** What it did over a network may not bear repeating, and a tunnel is not recorded. */
export function canContinue({ task, harness }: Unit): boolean {
  return !accessOf(task, harness).network;
}

/** A GPU, a server on the user's machine, or a service that does the agent's work. More units would slow it unseen. */
function usesUnmeasured(unit: Unit): boolean {
  const { task, harness } = unit;
  return gpusOf(task).length > 0 || hostServersOf(task).size > 0 || (harness.api === "none" && !canContinue(unit));
}
