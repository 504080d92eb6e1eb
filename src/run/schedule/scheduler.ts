import { providerIdOf } from "../../catalog/models/model.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { pairOf, type Unit } from "../../plan/plan.ts";

/** Gates and limits can open with no job having ended. */
const ASK_AGAIN_MS = 50;

export interface Lane<Job> {
  /** In the order in which they should start. */
  jobs: { job: Job; order: number }[];
  /** Lanes with the same model count as one when places are shared out. */
  model?: string;
  /** Lanes with the same provider share its limit. */
  provider: string;
  limit(): number;
}

/** Keeps the next job waiting. It is not asked when nothing is in flight, since waiting would then change nothing. */
export interface Gate<Job = Unit> {
  admits(job: Job): boolean;
  /** A job that is not ready waits without holding up other lanes, whose jobs may be what it is waiting for. */
  isReady?(job: Job): boolean;
}

export interface Scheduling<Job> {
  concurrency: number;
  keepsOrder?: boolean;
  gates?: readonly Gate<Job>[];
  /** Once it is aborted, no job starts. */
  signal?: AbortSignal;
}

/**
 * Runs up to `concurrency` jobs at a time. A free place goes to the model with the fewest in flight, so a slow one never
 * takes more than its share of places while others have work. Between equals, the earlier job goes first.
 * With `keepsOrder`, it always does. A job that ends with "again" gets its place in its lane back.
 */
export async function schedule<Job>(
  lanes: readonly Lane<Job>[],
  { concurrency, keepsOrder, gates = [], signal }: Scheduling<Job>,
  run: (job: Job) => Promise<"again" | undefined>,
): Promise<void> {
  const states = [...Map.groupBy(lanes, ({ provider }) => provider).values()].flatMap((sharing) => {
    const atProvider = { inFlight: 0 };
    return [...Map.groupBy(sharing, (lane) => lane.model ?? lane).values()].flatMap((alike) => {
      const ofModel = { inFlight: 0 };
      // The next job is the last, which an array gives up at no cost.
      return alike.map(({ jobs, limit }) => ({ waiting: jobs.toReversed(), limit, ofModel, atProvider }));
    });
  });
  type State = (typeof states)[number];
  const nextOrder = (lane: State) => lane.waiting.at(-1)?.order ?? 0;
  const isReady = (job: Job) => gates.every((gate) => gate.isReady?.(job) ?? true);
  const done = Promise.withResolvers<void>();
  let inFlight = 0;

  const start = async (lane: State, entry: State["waiting"][number]) => {
    const count = (change: number) => {
      inFlight += change;
      lane.ofModel.inFlight += change;
      lane.atProvider.inFlight += change;
    };
    count(1);
    if ((await run(entry.job)) === "again") {
      lane.waiting.splice(lane.waiting.findLastIndex(({ order }) => order > entry.order) + 1, 0, entry);
    }
    count(-1);
    startAllThatMay();
  };
  const startAllThatMay = () => {
    while (inFlight < concurrency && !signal?.aborted) {
      const [lane] = states
        .filter(({ waiting, atProvider, limit }) => waiting.length > 0 && atProvider.inFlight < Math.max(1, limit()))
        .filter(({ waiting }) => inFlight === 0 || waiting.slice(-1).every(({ job }) => isReady(job)))
        .sort((a, b) => (keepsOrder ? 0 : a.ofModel.inFlight - b.ofModel.inFlight) || nextOrder(a) - nextOrder(b));
      const entry = lane?.waiting.at(-1);
      // No other job may pass one that a gate holds, or a demanding one would wait for ever.
      if (!lane || !entry || (inFlight > 0 && !gates.every((gate) => gate.admits(entry.job)))) break;
      lane.waiting.pop();
      start(lane, entry).catch(done.reject);
    }
    if (inFlight === 0) done.resolve();
  };
  using _asking = setInterval(startAllThatMay, ASK_AGAIN_MS).unref();
  startAllThatMay();
  await done.promise;
}

/**
 * One for each pair, so that none waits for another. A unit beyond its provider's limit would only sit in a sandbox and
 * wait. A number set by hand overrides a measured one.
 */
export function lanesOf(todo: readonly Unit[], gateway: Gateway, isHandSet = false): Lane<Unit>[] {
  const jobs = Map.groupBy(
    todo.map((job, order) => ({ job, order })),
    ({ job }) => pairOf(job),
  );
  return [...jobs.values()].map((jobs) => {
    const { model } = (jobs[0] as { job: Unit }).job;
    return {
      jobs,
      model: model.name,
      provider: providerIdOf(model),
      limit: () => (isHandSet ? gateway.limitOf(model) : gateway.concurrencyOf(model)),
    };
  });
}
