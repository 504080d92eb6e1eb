import type { Traffic, Usage } from "./trajectory.ts";
import { totalUsage } from "./usage.ts";

/** What one call cost. */
export interface Spent {
  usage: Usage;
  /** What counted against the run's money, with estimates where the provider did not count. */
  chargedUsd: number;
  /** The entry that answered, if it was not the unit's model. */
  auxiliary?: string;
  /** Whether an earlier attempt paid for it. */
  replayed?: true;
  /** Whether the gateway made the call, to explain a refusal or a delay. */
  probe?: true;
}

type Total = Pick<Traffic, "requests" | "usage" | "auxiliary" | "chargedUsd" | "replayed">;

export function totalSpent(calls: readonly Spent[]): Total {
  const usageOf = (calls: readonly Spent[]) => totalUsage(calls.map(({ usage }) => usage));
  const byModel = Map.groupBy(calls, ({ auxiliary }) => auxiliary);
  const own = byModel.get(undefined) ?? [];
  const others = [...byModel].flatMap(([model, calls]) => (model === undefined ? [] : [[model, usageOf(calls)]]));
  const { costUsd } = usageOf(calls);
  const chargedUsd = calls.reduce((sum, call) => sum + call.chargedUsd, 0);
  const replayed = calls.filter((call) => call.replayed);
  const replayedUsd = replayed.reduce((sum, { usage }) => sum + (usage.costUsd ?? 0), 0);
  return {
    requests: own.filter(({ probe }) => !probe).length,
    usage: { ...usageOf(own), costUsd },
    ...(others.length > 0 && { auxiliary: Object.fromEntries(others) }),
    ...((chargedUsd > (costUsd ?? 0) || replayed.length > 0) && { chargedUsd }),
    ...(replayed.length > 0 && { replayed: { calls: replayed.length, costUsd: replayedUsd } }),
  };
}

/** What an attempt counts for against `--max-cost`. */
export function chargeOf({ chargedUsd, usage }: Traffic): number {
  return chargedUsd ?? usage.costUsd ?? 0;
}
