/** Brings what earlier versions stored into today's form, as it is read. The files themselves are never changed. */
import type { Exchange } from "../gateway/record/exchanges.ts";
import type { Trajectory } from "../gateway/record/trajectory.ts";
import type { AttemptRecord } from "./records.ts";

export interface MigratedExchanges {
  exchanges: Exchange[];
  /** If not, an attempt without a record of the web may still have used it. */
  recordsWeb: boolean;
}

/**
 * Versions before replay kept no agent's clock, by which their exchanges are known. They did not mark a request that
 * was refused, and at first they kept a call's usage only in its step.
 */
export function migrateExchanges(
  stored: Exchange[],
  { steps }: Trajectory,
  { fault }: AttemptRecord,
): MigratedExchanges {
  if (stored.every(({ agentMs }) => agentMs !== undefined)) return { exchanges: stored, recordsWeb: true };
  const usages = steps.values().map(({ usage }) => usage);
  const exchanges = stored.map((exchange): Exchange => {
    const usage = exchange.thread === null ? undefined : usages.next().value;
    // In an attempt that was scored, a refusal was the agent's doing.
    const rejection = !fault && exchange.status === 400 ? "rejected" : undefined;
    return { spent: usage && { usage, chargedUsd: 0 }, ...exchange, rejection };
  });
  return { exchanges, recordsWeb: false };
}
