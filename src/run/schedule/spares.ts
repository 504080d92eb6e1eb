import { addAbortListener } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { Task } from "../../catalog/tasks/task.ts";
import type { Unit } from "../../plan/plan.ts";
import type { Sandbox, SandboxBackend, SandboxSpec } from "../../sandbox/sandbox.ts";
import type { Crowd } from "../../support/crowd.ts";
import { specOf } from "../live/live-unit.ts";
import type { MeasuredBackend } from "../services.ts";

const MOST_SPARES = 64;
/** Several times what an idle sandbox takes, so that spares leave most of the host's free memory to units. */
const FREE_BYTES_PER_SPARE = 2 ** 27;
const STARTS_PER_CORE = 2;
/** Beside a longer wait, the seconds that spares save are not worth their memory. */
const KEPT_MS = 30_000;
const LOOK_MS = 20;

interface Spare {
  spec: SandboxSpec;
  sandbox: Promise<Sandbox>;
  stop: AbortController;
}

/**
 * Starts empty sandboxes for units that must wait, while the host would stand idle. A unit that asks for such a sandbox
 * gets one of them. Nothing runs in a spare and no unit owns it, so one that is never needed leaves no record.
 */
export class Spares implements AsyncDisposable {
  /** For units to start their sandboxes with. */
  readonly backend: MeasuredBackend;
  readonly #backend: SandboxBackend;
  readonly #crowd: Crowd;
  readonly #spares = new Set<Spare>();
  readonly #removals: Promise<void>[] = [];
  #starting = 0;
  #isClosed = false;

  constructor(backend: SandboxBackend, crowd: Crowd) {
    const { description, images } = backend;
    this.backend = { description, images, readHost: () => backend.readHost(), start: (spec) => this.#start(spec) };
    this.#backend = backend;
    this.#crowd = crowd;
  }

  /** Only for those that need the same sandbox as `first`, since another image would have to be fetched out of turn. */
  async makeFor(waiting: IteratorObject<Unit>, first: Unit, areWaiting: () => boolean): Promise<void> {
    const { services, volumes, resources } = first.task.environment;
    if (services?.length || volumes?.length || resources.gpus) return;
    const alike = waiting.filter(({ task }) => isDeepStrictEqual(needsOf(task), needsOf(first.task)));
    let left = alike.take(MOST_SPARES).toArray().length;
    // Reading the host costs a sandbox too.
    if (left < 2) return;
    // The first unit reports whatever is wrong with its images.
    const spec = await specOf(first, this.#backend.images).catch(() => undefined);
    const isUseful = () => left > 0 && areWaiting() && !this.#isClosed;
    const host = spec && isUseful() && (await this.#backend.readHost());
    if (!host) return;
    const most = Math.min(MOST_SPARES, Math.floor(host.freeMemoryBytes / FREE_BYTES_PER_SPARE));
    for (; isUseful() && this.#spares.size < most; await sleep(LOOK_MS, undefined, { ref: false })) {
      if (this.#starting >= host.cores * STARTS_PER_CORE || this.#crowd.isClosed) continue;
      left--;
      // The start may slow a unit, which must then know that it had company.
      void this.#crowd.together(() => this.#add(spec));
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#isClosed = true;
    for (const spare of this.#spares) this.#drop(spare);
    await Promise.all(this.#removals);
  }

  async #add(spec: SandboxSpec): Promise<void> {
    const stop = new AbortController();
    const spare = { spec, stop, sandbox: this.#backend.start({ ...spec, signal: stop.signal }) };
    this.#spares.add(spare);
    setTimeout(() => this.#spares.has(spare) && this.#drop(spare), KEPT_MS).unref();
    this.#starting++;
    await Promise.allSettled([spare.sandbox]);
    this.#starting--;
  }

  async #start({ signal, ...spec }: SandboxSpec): Promise<Sandbox> {
    const spare = this.#spares.values().find((each) => isDeepStrictEqual(each.spec, spec));
    if (spare) {
      this.#spares.delete(spare);
      if (signal) addAbortListener(signal, () => spare.stop.abort(signal.reason));
      try {
        const sandbox = await spare.sandbox;
        // Any answer shows that it has not died while it waited, which must not be the unit's error.
        await sandbox.hasProcesses();
        return sandbox;
      } catch {
        this.#drop(spare);
      }
    }
    return this.#backend.start({ ...spec, signal });
  }

  #drop(spare: Spare): void {
    this.#spares.delete(spare);
    spare.stop.abort();
    this.#removals.push(spare.sandbox.then((sandbox) => sandbox[Symbol.asyncDispose]()).catch(() => {}));
  }
}

function needsOf({ environment: { image, resources, user, services, volumes } }: Task) {
  return { image, resources, user, services, volumes };
}
