import { existsSync } from "node:fs";
import type { SessionSummary } from "../../gateway/gateway.ts";
import { readExchanges } from "../../gateway/record/exchanges.ts";
import type { ReplayOrder } from "../../gateway/replay/order.ts";
import { WebRecord } from "../../gateway/web/web-record.ts";
import { migrateExchanges } from "../../results/migration.ts";
import type { AttemptRecord, Fault, ReplayRecord } from "../../results/records.ts";
import type { RunFolder } from "../../results/run-folder.ts";

/** An earlier attempt, ready to answer a new one. */
export interface Recording {
  of: ReplayRecord["of"];
  order: ReplayOrder;
  /** What it did on the web that cannot be served again. */
  gaps: string[];
  /** If not, it may have more gaps than it knows of. */
  recordsWeb: boolean;
}

export async function readRecording(
  folder: RunFolder,
  record: AttemptRecord,
  how: Omit<ReplayOrder, "exchanges" | "web" | "ending">,
): Promise<Recording> {
  const { run, unit, attempt, fault, agent } = record;
  const paths = folder.evidencePaths(unit, attempt);
  const trajectory = folder.readTrajectory(unit, attempt);
  const stored = existsSync(paths.exchanges) ? await readExchanges(paths.exchanges, paths.content) : [];
  const { exchanges, recordsWeb } = migrateExchanges(stored, trajectory, record);
  // A verifier fails only once the agent has ended, but the task may have further steps.
  const isTimeout = agent?.stop?.cause === "timeout" && (!fault || isVerifiersFault(fault));
  const ending = isTimeout ? "timeout" : fault ? "cut off" : "finished";
  const web = await WebRecord.read(paths.web, folder.webCachePath, paths.content);
  const reached = (trajectory.connections ?? []).flatMap(({ host, port, allowed }) =>
    allowed ? `${host}:${port}` : [],
  );
  return {
    of: { run, unit, attempt },
    order: { ...how, ending, web, exchanges },
    gaps: web.isEmpty ? [...new Set(reached)] : web.gaps,
    recordsWeb,
  };
}

/** Of an attempt: whether its verifier failed, or the judge that its task calls. */
export function isVerifiersFault(fault: Fault | null): boolean {
  return fault?.cause === "grader" || fault?.cause === "judge";
}

/** What an attempt's record says for having been replayed. */
export function replayFields(
  record: AttemptRecord,
  { of, order: { mode, model, changesModel } }: Recording,
  report: SessionSummary,
): Partial<AttemptRecord> {
  if (!report.replay) return {};
  const { skippedMs, ...outcome } = report.replay;
  return {
    durationMs: record.durationMs + skippedMs,
    fault: outcome.halted ? { cause: "interrupted", message: outcome.halted } : record.fault,
    replay: { mode, of, ...outcome, ...(changesModel && { shownModel: model }) },
  };
}
