import type { ErrorCause } from "../../errors.ts";
import { accessOf } from "../../plan/grants.ts";
import type { Unit } from "../../plan/plan.ts";
import type { AttemptRecord } from "../../results/records.ts";
import type { RunFolder } from "../../results/run-folder.ts";
import { runAttempt } from "../attempt/attempt.ts";
import type { RunServices } from "../services.ts";
import { isEarly, type Recording, readRecording } from "./recording.ts";

/** Faults that strike from outside, at any moment. */
const CUTS: ErrorCause[] = ["provider", "interrupted", "runner", "sandbox"];

/** A unit's next attempt, which goes on from where an earlier one was cut off unless its replay diverges. */
export async function continueOrStart(
  unit: Unit,
  attempts: number,
  services: RunServices,
  afresh: boolean,
): Promise<AttemptRecord> {
  const recording = afresh ? undefined : await recordingToContinue(unit, attempts, services.folder);
  const record = await runAttempt(unit, attempts + 1, services, recording);
  return record.replay?.halted && !services.signal.aborted ? runAttempt(unit, attempts + 2, services) : record;
}

async function recordingToContinue(unit: Unit, attempts: number, folder: RunFolder): Promise<Recording | undefined> {
  try {
    const furthest = furthestOf([...cutOffAttempts(unit, attempts, folder)]);
    if (!furthest) return undefined;
    const recording = await readRecording(folder, furthest, {
      mode: "continue",
      model: unit.model,
      changesModel: false,
    });
    const { exchanges, web } = recording.order;
    const mayHaveGaps =
      recording.gaps.length > 0 ||
      web?.isRedacted ||
      (accessOf(unit.task, unit.harness).network && exchanges.some(isEarly));
    return exchanges.length > 0 && !mayHaveGaps ? recording : undefined;
  } catch {
    // A damaged or deleted recording only loses the saving.
    return undefined;
  }
}

/** From the latest back to the one that they all go on from. */
function* cutOffAttempts(unit: Unit, attempts: number, folder: RunFolder): Iterable<AttemptRecord> {
  for (let number = attempts; number > 0; number--) {
    const record = folder.readAttempt(unit.id, number);
    const { fault, replay, traffic } = record;
    if (traffic.requests === 0 && !replay?.halted) continue;
    if (!fault || !CUTS.includes(fault.cause) || replay?.halted || !ranAsDefinedNow(record, unit)) return;
    // The agent itself may be what breaks the sandbox, and would then do so on every resume.
    if (fault.cause === "sandbox" && traffic.replayed) return;
    if (traffic.replies > 0) yield record;
    if (traffic.replies > 0 && !traffic.replayed) return;
  }
}

function ranAsDefinedNow({ provenance }: AttemptRecord, { model, harness, task }: Unit): boolean {
  const { modelDigest, harnessDigest, taskDigest } = provenance;
  return modelDigest === model.digest && harnessDigest === harness.digest && taskDigest === task.digest;
}

/** An attempt may be cut off while it is still replaying. Of equals, one that reached its provider ran all its tools. */
function furthestOf(records: AttemptRecord[]): AttemptRecord | undefined {
  const reach = ({ traffic, fault }: AttemptRecord) => traffic.replies + (fault?.cause === "provider" ? 0.5 : 0);
  return records.toSorted((a, b) => reach(b) - reach(a) || a.attempt - b.attempt)[0];
}
