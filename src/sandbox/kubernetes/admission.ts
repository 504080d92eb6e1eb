import { setTimeout as sleep } from "node:timers/promises";
import PQueue from "p-queue";
import { type Refusal, refusalOf } from "./cluster.ts";
import { PodError } from "./pod-status.ts";

const CALLS_AT_ONCE = 8;
const FIRST_PAUSE_MS = 500;
const LONGEST_PAUSE_MS = 10_000;
const OUTAGE_LIMIT_MS = 5 * 60_000;
export const ROOM_LIMIT_MINUTES = 30;

/**
 * Gets Pods past the API server. While it refuses them for a quota or does not answer, all who wait take turns at one
 * slow series of tries, so that a thousand waiting units ask no more often than one.
 */
export class Admission {
  readonly #calls = new PQueue({ concurrency: CALLS_AT_ONCE });
  readonly #line = new PQueue({ concurrency: 1 });
  readonly #onWait: (reason: string) => void;
  #pauseMs = FIRST_PAUSE_MS;
  #pause = new AbortController();
  #lastStartAt = 0;
  /** Shared, since one who has long stood in line knows nothing of how the others fared. */
  #failingSince: number | undefined;

  constructor(onWait: (reason: string) => void) {
    this.#onWait = onWait;
  }

  async admit(create: () => Promise<unknown>, signal?: AbortSignal): Promise<void> {
    const since = Date.now();
    const attempt = async (): Promise<boolean> => {
      const refusal = await create().then(() => undefined, refusalOf);
      this.#failingSince = refusal && isPassing(refusal) ? (this.#failingSince ?? Date.now()) : undefined;
      // A try whose answer was lost may have worked.
      if (!refusal || refusal.reason === "AlreadyExists") return true;
      const isFull = /exceeded quota/.test(refusal.message);
      if (isFull) this.requirePatience(since, refusal.message);
      else if (this.#failingSince === undefined)
        throw new PodError("forbidden", `the cluster refused a Pod: ${refusal.message}`);
      else if (Date.now() - Math.max(since, this.#failingSince) > OUTAGE_LIMIT_MS)
        throw new PodError("lasting", `could not make a Pod: ${refusal.message}`);
      if (refusal.reason !== "Conflict")
        this.#onWait(`Waiting for ${isFull ? "room in the quota" : "the API server"}: ${refusal.message}`);
      return false;
    };
    // The signal is not the queues', which would leave a call in flight to make a Pod that no one deletes.
    const unlessAborted = (work: () => Promise<boolean>) => async () => signal?.aborted || work();

    let isOver = await this.#calls.add(unlessAborted(async () => this.#line.pending === 0 && attempt()));
    while (!isOver) isOver = await this.#line.add(unlessAborted(async () => (await attempt()) || this.#rest(signal)));
    signal?.throwIfAborted();
  }

  /** Waiting has no limit while other Pods of the run are finding room. */
  requirePatience(since: number, reason: string): void {
    if (Date.now() - Math.max(since, this.#lastStartAt) < ROOM_LIMIT_MINUTES * 60_000) return;
    throw new PodError("lasting", `no Pod of this run found room in ${ROOM_LIMIT_MINUTES} minutes: ${reason}`);
  }

  podStarted(): void {
    this.#lastStartAt = Date.now();
  }

  podLeft(): void {
    this.#pauseMs = FIRST_PAUSE_MS;
    this.#pause.abort();
  }

  async #rest(signal: AbortSignal | undefined): Promise<false> {
    const pauseMs = this.#pauseMs;
    this.#pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS);
    this.#pause = new AbortController();
    const wake = AbortSignal.any([this.#pause.signal, ...(signal ? [signal] : [])]);
    await sleep(pauseMs, undefined, { signal: wake }).catch(() => {});
    return false;
  }
}

function isPassing({ code, reason, message }: Refusal): boolean {
  // A login that has expired may be renewed.
  if (code === undefined || code === 401 || code === 429 || code >= 500 || reason === "Conflict") return true;
  // A new namespace whose controllers have yet to furnish it, or an API server that has just started.
  return /status unknown for quota|error looking up service account|not yet ready|cannot create resource/.test(message);
}
