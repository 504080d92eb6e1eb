import { awakeMs } from "../../support/clock.ts";
import type { WaitClock } from "./wait-clock.ts";

/** How much of its time limit the agent has used in this step of its task. It emits `set` when a replay moves it. */
export class AgentTime extends EventTarget {
  readonly #waits: WaitClock;
  #movedMs = 0;
  #startedAt = awakeMs();

  constructor(waits: WaitClock) {
    super();
    this.#waits = waits;
  }

  /** Real time that is not the agent's, less the time that a replay skipped. */
  get excludedMs(): number {
    return this.#waits.elapsedMs - this.#movedMs;
  }

  get elapsedMs(): number {
    return Math.round(awakeMs() - this.excludedMs - this.#startedAt);
  }

  restart(): void {
    this.#startedAt = awakeMs() - this.excludedMs;
  }

  set(elapsedMs: number): void {
    this.#movedMs += elapsedMs - this.elapsedMs;
    this.dispatchEvent(new Event("set"));
  }
}
