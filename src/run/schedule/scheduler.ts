import { providerOf } from "../../catalog/model.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import type { Unit } from "../../plan/plan.ts";

export interface Lane<Job> {
  /** In the order in which they should start. */
  jobs: Job[];
  /** Lanes with the same provider share its limit. */
  provider: string;
  limit: number;
}

/**
 * Runs jobs `concurrency` at a time. A free place goes to the lane with the fewest in flight, so a slow model never
 * takes more than its share of places while others have work. Between equals, the earlier job goes first.
 * With `keepsOrder`, it always does.
 */
export async function schedule<Job extends { order: number }>(
  lanes: readonly Lane<Job>[],
  { concurrency, keepsOrder }: { concurrency: number; keepsOrder?: boolean },
  run: (job: Job) => Promise<void>,
): Promise<void> {
  const states = [...Map.groupBy(lanes, ({ provider }) => provider).values()].flatMap((sharing) => {
    const atProvider = { inFlight: 0 };
    return sharing.map((lane) => ({ ...lane, next: 0, inFlight: 0, atProvider }));
  });
  type State = (typeof states)[number];
  const nextOrder = (lane: State) => lane.jobs[lane.next]?.order ?? 0;

  // A worker that finds nothing to start may leave: whichever holds a lane at its limit takes that lane's next job.
  const work = async () => {
    for (;;) {
      const [lane] = states
        .filter(({ next, jobs, atProvider, limit }) => next < jobs.length && atProvider.inFlight < limit)
        .sort((a, b) => (keepsOrder ? 0 : a.inFlight - b.inFlight) || nextOrder(a) - nextOrder(b));
      const job = lane?.jobs[lane.next++];
      if (!lane || !job) return;
      const count = (change: number) => {
        lane.inFlight += change;
        lane.atProvider.inFlight += change;
      };
      count(1);
      await run(job).finally(() => count(-1));
    }
  };
  const jobs = lanes.reduce((sum, lane) => sum + lane.jobs.length, 0);
  await Promise.all(Array.from({ length: Math.min(concurrency, jobs) }, work));
}

/** A unit beyond its provider's limit would only sit in a sandbox and wait. */
export function lanesOf(todo: readonly Unit[], gateway: Gateway): Lane<{ unit: Unit; order: number }>[] {
  const jobs = Map.groupBy(
    todo.map((unit, order) => ({ unit, order })),
    ({ unit }) => unit.model,
  );
  return [...jobs].map(([model, jobs]) => ({ jobs, provider: providerOf(model), limit: gateway.concurrencyOf(model) }));
}
