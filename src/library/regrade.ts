import { publishResults } from "../results/publish.ts";
import type { UnitKey } from "../results/records.ts";
import { type RegradeRequest, regradeRun } from "../run/grading/regrade.ts";
import { defaultConcurrency } from "../run/prepare/limits.ts";
import { type ErrorCause, leavesPending } from "../support/errors.ts";

export interface RegradeOptions extends Omit<RegradeRequest, "concurrency" | "onGrade"> {
  concurrency?: number;
  onError(unit: UnitKey, fault: { cause: ErrorCause; message: string }, keepsGrade: boolean): void;
}

/** Grades a run again, publishes it, and counts what became of its units. */
export async function regrade(options: RegradeOptions) {
  const counts = { graded: 0, changed: 0, errors: 0, refused: 0 };
  const folder = await regradeRun({
    ...options,
    concurrency: options.concurrency ?? defaultConcurrency(options.sandbox),
    onRefusal(reason, units) {
      counts.refused += units.length;
      options.onRefusal(reason, units);
    },
    onGrade({ key, grade, before, after }) {
      const { fault } = grade ?? after;
      if (!fault) counts.graded++;
      if (!fault && after.score !== before.score) counts.changed++;
      if (!fault || leavesPending(fault.cause)) return;
      counts.errors++;
      options.onError(key, fault, after.status === "scored");
    },
  });
  await publishResults(folder.resultsPath);
  return { folder, ...counts };
}
