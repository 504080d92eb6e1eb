import { unlessDamaged } from "../../results/damage.ts";
import { judgeUsageOf } from "../../results/records.ts";
import type { RunFolder } from "../../results/run-folder.ts";
import { chargedUsdOfAttempt } from "../../results/summary.ts";
import type { Share } from "../prepare/share.ts";

/**
 * Holds a run to `--max-cost`. A unit starts only if what is left should cover it and those in flight, because one
 * that is cut off is wasted. If the limit is reached all the same, the next model call stops the run.
 */
export class RunBudget {
  readonly #stop = new AbortController();
  readonly reached = this.#stop.signal;
  readonly #maxUsd: number;
  #spentUsd = 0;
  /** Leaves out what the units in flight have spent so far. */
  #settledUsd = 0;
  #settledUnits = 0;
  #inFlight = 0;

  /** A shard gets its part of the limit, so that all of them together keep to it. */
  constructor(maxUsd: number, folder: RunFolder, share: Share) {
    this.#maxUsd = maxUsd * share.fraction;
    for (const { unit, attempt, grade } of folder.listRecords().filter(({ unit }) => share.has(unit))) {
      if (grade) {
        this.#spentUsd += judgeUsageOf(unlessDamaged(() => folder.readGrade(unit, attempt, grade)))?.costUsd ?? 0;
        continue;
      }
      const chargedUsd = unlessDamaged(() => chargedUsdOfAttempt(folder.readAttempt(unit, attempt))) ?? 0;
      this.#spentUsd += chargedUsd;
      if (chargedUsd > 0) this.#settledUnits++;
    }
    this.#settledUsd = this.#spentUsd;
  }

  get allowsAnother(): boolean {
    const usualUsd = this.#settledUsd / Math.max(1, this.#settledUnits);
    return this.#spentUsd < this.#maxUsd && this.#settledUsd + (this.#inFlight + 1) * usualUsd <= this.#maxUsd;
  }

  unitStarted(): void {
    this.#inFlight++;
  }

  unitEnded(costUsd: number): void {
    this.#inFlight--;
    this.#settledUsd += costUsd;
    if (costUsd > 0) this.#settledUnits++;
  }

  spend(usd: number): void {
    this.#spentUsd += usd;
  }

  admitsCall(): boolean {
    if (this.#spentUsd >= this.#maxUsd) this.#stop.abort();
    return !this.reached.aborted;
  }
}
