import type { Harness } from "../../catalog/harnesses/harness.ts";
import type { Place } from "./place.ts";

/** From a sandbox's start until the host's readings show it. */
const UNSEEN_MS = 250;
/** A harness that is still at work this long after its sandbox started has a heavy start. */
const WEIGHING_MS = 1000;
/** The threads that a starting unit keeps busy: at least, before its harness has been seen, and at most. */
const THREADS = { light: 0.25, unknown: 1, heavy: 1.5 };
/** Light units that may be starting on each core, and the threads that the engine keeps ready for each meanwhile. */
const LIGHT_STARTS = { perCore: 3, threads: 2 };

/**
 * The load of units that are admitted and do not show in a reading yet, as when they wait for an image. Without it, all
 * would be admitted to an idle host and then start at once.
 */
export class Starts {
  /** Until they are weighed, each with the time of its admission if it may never start a sandbox. */
  readonly #places = new Map<Place, number | undefined>();
  readonly #threads = new Map<Harness, number>();

  add(place: Place, needsSandbox: boolean): void {
    this.#places.set(place, needsSandbox ? undefined : performance.now());
  }

  /** One that ends before it is weighed was light. */
  end(place: Place): void {
    if (this.#places.delete(place) && place.begunAt !== undefined) this.#weigh(place, 0);
  }

  isLight(harness: Harness): boolean {
    return this.#threadsOf(harness) <= 2 * THREADS.light;
  }

  hasRoomFor(harness: Harness, spareThreads: number): boolean {
    return this.#threadsOf(...this.#unseen, harness) <= spareThreads;
  }

  /** Starting sandboxes is most of what light units cost. That load passes at once, so it has a limit of its own. */
  hasRoomForLight(spareThreads: number, cores: number): boolean {
    const { light = [], heavy = [] } = Object.groupBy(this.#unseen, (each) => (this.isLight(each) ? "light" : "heavy"));
    const lastingThreads = this.#threadsOf(...heavy) - light.length * LIGHT_STARTS.threads;
    return light.length < cores * LIGHT_STARTS.perCore && lastingThreads <= spareThreads;
  }

  weighDue(): void {
    for (const [place, admittedAt] of this.#places) {
      if (this.#ageOf(place) < WEIGHING_MS) continue;
      this.#places.delete(place);
      if (admittedAt === undefined) void place.usage().then(({ busyThreads }) => this.#weigh(place, busyThreads));
    }
  }

  /** One for each unit. */
  get #unseen(): Harness[] {
    return [...this.#places.keys()].filter((place) => this.#ageOf(place) < UNSEEN_MS).map(({ unit }) => unit.harness);
  }

  #threadsOf(...harnesses: Harness[]): number {
    return harnesses.reduce((sum, harness) => sum + (this.#threads.get(harness) ?? THREADS.unknown), 0);
  }

  #ageOf(place: Place): number {
    const now = performance.now();
    return now - (this.#places.get(place) ?? place.begunAt ?? now);
  }

  #weigh({ unit: { harness } }: Place, busyThreads: number): void {
    const seen = Math.min(THREADS.heavy, Math.max(THREADS.light, busyThreads));
    this.#threads.set(harness, (seen + (this.#threads.get(harness) ?? seen)) / 2);
  }
}
