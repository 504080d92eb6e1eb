import type { UnitKey } from "../results/records.ts";
import type { PreparedRun } from "../run/prepare/prepare.ts";
import { awaitsLeaderboard, statusOf, type UnitStatus } from "../run/unit-state.ts";

/** A `hidden` unit has run, and only its benchmark's leaderboard can score it. */
export type Standing = UnitStatus | "hidden";

/** Every unit that the run has ever planned, or those of its shard, by where it stands now. */
export function unitsByStanding({ record, states, share }: PreparedRun): Partial<Record<Standing, UnitKey[]>> {
  const gradingDigests = new Map(record.tasks.map(({ name, gradingDigest }) => [name, gradingDigest]));
  const own = record.units.filter(({ unit }) => share.has(unit));
  return Object.groupBy(own, ({ unit, task }): Standing => {
    const state = states.get(unit);
    // Its checks or judges have changed, and it has yet to be graded again like the others.
    if (state?.gradingDigest && state.gradingDigest !== gradingDigests.get(task)) return "pending";
    return awaitsLeaderboard(state) ? "hidden" : statusOf(state);
  });
}
