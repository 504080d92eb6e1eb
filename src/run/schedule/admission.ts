import { setTimeout as sleep } from "node:timers/promises";
import type { Harness } from "../../catalog/harnesses/harness.ts";
import { accessOf } from "../../plan/grants.ts";
import type { Unit } from "../../plan/plan.ts";
import type { SandboxBackend } from "../../sandbox/sandbox.ts";
import { hostServersOf } from "../live/host-ports.ts";
import { gpusOf } from "../prepare/check-gpus.ts";
import { defaultConcurrency, withinOpenFiles } from "../prepare/limits.ts";
import type { PreparedRun } from "../prepare/prepare.ts";
import type { UnitState } from "../unit-state.ts";
import { HostLoad } from "./host-load.ts";
import { Place } from "./place.ts";
import { toFreeCores, toFreeMemory } from "./relief.ts";
import type { Gate } from "./scheduler.ts";

/** A run of more is better split into shards. */
const MOST_UNITS = 500;
/** Of the units so far. Those that are in flight when a stopping rule decides are paid for in vain. */
const UNDECIDED_SHARE = 0.2;

const READ_MS = 100;
/** An older reading is from a host that is too busy to answer. */
const FRESH_MS = 1000;
/** A run that is no larger never waits for a reading. */
const BEFORE_ANY_READING = 2;
/** Of the time, on the runner's one thread, which carries every unit's traffic. */
const BUSY_RUNNER = 0.85;

/** From a sandbox's start until the readings show it, and until its harness shows whether its start is heavy. */
const UNSEEN_MS = 250;
const SETTLED_MS = 1000;
/** The threads that a starting unit is expected to keep busy: at least, before its harness is known, and at most. */
const START_THREADS = { light: 0.25, unknown: 1, heavy: 1.5 };

/** For what was freed to show in the readings. */
const RELIEF_PAUSE_MS = 300;
/** After pressure, the number of places grows by a quarter for each such time without any. */
const CALM_MS = 30_000;

type Run = Pick<PreparedRun, "concurrency" | "todo" | "stoppingRule">;

/**
 * Sets the number of units in flight by measuring the engine's host. Units start while it has processor time and memory
 * to spare. What a unit will need later is unknown, so under pressure the newest are stopped, to be continued later.
 */
export class Admission implements Gate, Disposable {
  /** The most units that may ever be in flight. */
  readonly most: number;
  readonly #backend: SandboxBackend;
  readonly #run: Run;
  /** The number of places where the host cannot be read, and for units that use what a reading does not show. */
  readonly #unmeasured = defaultConcurrency();
  readonly #onPressure: (reason: string) => void;
  readonly #load = new HostLoad();
  readonly #places = new Set<Place>();
  /** Those that the readings do not show yet, and those whose start has not been weighed. */
  readonly #starting = new Map<Place, { needsSandbox: boolean; since: number }>();
  readonly #startThreads = new Map<Harness, number>();
  /** A unit keeps its age when it is continued, or it could be the newest every time. */
  readonly #ages = new WeakMap<Unit, number>();
  #admitted = 0;
  #ceiling = Infinity;
  #calmSince = 0;
  #readAt = 0;
  #isBlind = false;
  #runnerLoad = 0;
  #isWatching = false;
  #isRelieving = false;
  #isClosed = false;
  #lastLacking = "";

  constructor(backend: SandboxBackend, run: Run, onPressure: (reason: string) => void) {
    this.most = run.concurrency ?? withinOpenFiles(Math.min(MOST_UNITS, run.todo.length));
    this.#backend = backend;
    this.#run = run;
    this.#onPressure = onPressure;
  }

  admits(unit: Unit): boolean {
    if (this.#run.concurrency) return true;
    const [load, inFlight, now] = [this.#load, this.#places.size, performance.now()];
    if (inFlight >= this.#ceiling) return false;
    if (this.#run.stoppingRule && inFlight >= Math.max(this.#unmeasured, this.#admitted * UNDECIDED_SHARE))
      return false;
    if (this.#isBlind) return inFlight < this.#unmeasured;
    if (load.cores === 0) {
      if (inFlight >= BEFORE_ANY_READING) this.#watch();
      return inFlight < Math.min(BEFORE_ANY_READING, this.#unmeasured);
    }
    if (!load.hasSpareMemory || now - this.#readAt > FRESH_MS) return false;
    if (usesUnmeasured(unit) && this.#count(usesUnmeasured) >= this.#unmeasured) return false;
    const unseen = [...this.#starting].filter(([{ begunAt }, { needsSandbox, since }]) => {
      return now - (begunAt ?? (needsSandbox ? now : since)) < UNSEEN_MS;
    });
    const coming = unseen.reduce((sum, [place]) => sum + this.#threadsOf(place.unit), this.#threadsOf(unit));
    if (this.#runnerLoad > BUSY_RUNNER) return false;
    // Other programs may keep a host busy for ever, and the run still gets its share.
    return coming <= load.spareThreads || (inFlight + 1) * Math.max(1, this.#threadsOf(unit)) <= load.cores;
  }

  /** A unit that only lacks a grade may never start a sandbox. */
  enter(unit: Unit, needsSandbox: boolean): Place {
    const place = new Place(unit, this.#backend);
    if (this.#run.concurrency) return place;
    this.#places.add(place);
    this.#starting.set(place, { needsSandbox, since: performance.now() });
    if (!this.#ages.has(unit)) this.#ages.set(unit, this.#admitted++);
    if (this.#places.size > 1 && !this.#isWatching) void pause(SETTLED_MS).then(() => this.#watch());
    return place;
  }

  /** Whether the unit ended for want of room that this gave to others, and so should go on later. */
  leave(place: Place, before: UnitState | undefined, { needs, fault }: UnitState): boolean {
    if (!this.#places.delete(place)) return false;
    if (this.#starting.delete(place) && place.begunAt !== undefined) this.#weigh(place.unit.harness, 0);
    if (place.stopped.aborted) return needs === "attempt" || needs === "grade";
    // It goes on alone. If it is killed then too, the host is too small for it.
    if (fault?.crowded !== "memory" || before?.fault?.crowded === "memory") return false;
    // The readings miss some limits, such as that of a container around the engine.
    this.#limitTo(Math.min(this.#ceiling, this.#places.size / 2));
    return true;
  }

  [Symbol.dispose](): void {
    this.#isClosed = true;
  }

  async #watch(): Promise<void> {
    if (this.#isWatching) return;
    this.#isWatching = true;
    for (let used = performance.eventLoopUtilization(); !this.#isClosed; await pause(READ_MS)) {
      const reading = await this.#backend.readHost();
      const now = performance.now();
      this.#isBlind = !reading;
      this.#runnerLoad += (performance.eventLoopUtilization(used).utilization - this.#runnerLoad) / 4;
      used = performance.eventLoopUtilization();
      if (reading) this.#load.add(reading, now);
      this.#readAt = now;
      this.#weighStarts(now);
      if (reading && (this.#load.missingBytes > 0 || this.#load.isOverloaded)) void this.#relieve();
      this.#widenIfCalm(now);
    }
  }

  #weighStarts(now: number): void {
    for (const [place, { needsSandbox, since }] of this.#starting) {
      if (now - (needsSandbox ? (place.begunAt ?? now) : since) < SETTLED_MS) continue;
      this.#starting.delete(place);
      if (needsSandbox) void place.usage().then(({ busyThreads }) => this.#weigh(place.unit.harness, busyThreads));
    }
  }

  #weigh(harness: Harness, busyThreads: number): void {
    const seen = Math.min(START_THREADS.heavy, Math.max(START_THREADS.light, busyThreads));
    this.#startThreads.set(harness, (seen + (this.#startThreads.get(harness) ?? seen)) / 2);
  }

  #threadsOf({ harness }: Unit): number {
    return this.#startThreads.get(harness) ?? START_THREADS.unknown;
  }

  async #relieve(): Promise<void> {
    if (this.#isRelieving) return;
    this.#isRelieving = true;
    const ageOf = ({ unit }: Place) => this.#ages.get(unit) ?? 0;
    const isRunning = (place: Place) => this.#places.has(place) && !place.stopped.aborted;
    const measure = async (place: Place) => ({ place, canContinue: canContinue(place.unit), ...(await place.usage()) });
    const measured = await Promise.all([...this.#places].filter(isRunning).map(measure));
    const units = measured.filter(({ place }) => isRunning(place)).sort((a, b) => ageOf(a.place) - ageOf(b.place));
    const { missingBytes, isOverloaded, cores } = this.#load;
    const lacking = missingBytes > 0 ? "memory" : "processor time";
    const excess = missingBytes > 0 ? toFreeMemory(units, missingBytes) : isOverloaded ? toFreeCores(units, cores) : [];
    if (excess.length > 0) this.#limitTo(units.length - excess.length);
    const stopped = excess.filter((unit) => unit.canContinue || missingBytes > 0);
    for (const { place } of stopped) place.stop(lacking);
    if (stopped.length > 0 && lacking !== this.#lastLacking) {
      this.#lastLacking = lacking;
      this.#onPressure(`The host is short of ${lacking}, so the newest units stop, and go on later.`);
    }
    await pause(missingBytes > 0 ? RELIEF_PAUSE_MS : FRESH_MS);
    this.#isRelieving = false;
  }

  #limitTo(places: number): void {
    this.#ceiling = Math.max(1, Math.floor(places));
    this.#calmSince = performance.now();
  }

  #widenIfCalm(now: number): void {
    if (!this.#isBlind && (!this.#load.hasSpareMemory || this.#load.isOverloaded)) this.#calmSince = now;
    if (now - this.#calmSince > CALM_MS && this.#places.size >= this.#ceiling) this.#limitTo(this.#ceiling * 1.25 + 1);
  }

  #count(isOne: (unit: Unit) => boolean): number {
    return this.#places.values().reduce((sum, { unit }) => sum + Number(isOne(unit)), 0);
  }
}

function pause(ms: number): Promise<void> {
  return sleep(ms, undefined, { ref: false });
}

/** What it did over a network may not bear repeating, and a tunnel is not recorded. */
function canContinue({ task, harness }: Unit): boolean {
  return !accessOf(task, harness).network;
}

/** A GPU, a server on the user's machine, or a service that does the agent's work. More units would slow it unseen. */
function usesUnmeasured(unit: Unit): boolean {
  const { task, harness } = unit;
  return gpusOf(task).length > 0 || hostServersOf(task).size > 0 || (harness.api === "none" && !canContinue(unit));
}
