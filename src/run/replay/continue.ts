import { accessOf } from "../../plan/grants.ts";
import type { Unit } from "../../plan/plan.ts";
import type { AttemptRecord } from "../../results/records.ts";
import type { RunFolder } from "../../results/run-folder.ts";
import { isVerifiersFault, type Recording, readRecording } from "./recording.ts";

/**
 * What a unit's next attempt goes on from, whatever ended the earlier ones. An error may depend on what the model said,
 * so asking it again would turn failures into passes. Nothing if a fresh start cannot be avoided.
 */
export async function recordingToContinue(
  unit: Unit,
  attempts: number,
  folder: RunFolder,
): Promise<Recording | undefined> {
  try {
    const furthest = furthestOf([...cutOffAttempts(unit, attempts, folder)]);
    if (!furthest) return undefined;
    // The latest attempt may have run out of time before it got as far.
    const causes = [folder.readAttempt(unit.id, attempts), furthest].map(({ fault }) => fault?.crowded);
    const recording = await readRecording(folder, furthest, {
      mode: "continue",
      model: unit.model,
      changesModel: false,
      retimes: (["provider", "host"] as const).find((crowded) => causes.includes(crowded)),
    });
    const { exchanges, web } = recording.order;
    const mayHaveGaps =
      recording.gaps.length > 0 ||
      web?.isRedacted ||
      (accessOf(unit.task, unit.harness).network && !recording.recordsWeb);
    return exchanges.length > 0 && !mayHaveGaps ? recording : undefined;
  } catch {
    // A damaged or deleted recording leaves only a fresh start.
    return undefined;
  }
}

/** From the latest back to the one that they all go on from. */
function* cutOffAttempts(unit: Unit, attempts: number, folder: RunFolder): Iterable<AttemptRecord> {
  for (let number = attempts; number > 0; number--) {
    const record = folder.readAttempt(unit.id, number);
    const { fault, replay, traffic } = record;
    if (traffic.requests === 0 && !replay?.halted) continue;
    if (!fault || replay?.halted || !ranAsDefinedNow(record, unit)) return;
    if (fault.cause === "harness" && traffic.steps === 0) continue;
    if (traffic.replies > 0) yield record;
    if (traffic.replies > 0 && !traffic.replayed) return;
  }
}

/** A verifier or judge that failed may have been mended since. Any change that the agent can see makes the replay diverge. */
export function ranAsDefinedNow({ provenance, fault }: AttemptRecord, { model, harness, task }: Unit): boolean {
  const { modelDigest, harnessDigest, taskDigest } = provenance;
  return (
    modelDigest === model.digest &&
    harnessDigest === harness.digest &&
    (taskDigest === task.digest || isVerifiersFault(fault))
  );
}

/** An attempt may be cut off while it is still replaying. Of equals, one whose end was seen ran all its tools. */
function furthestOf(records: AttemptRecord[]): AttemptRecord | undefined {
  const reach = ({ traffic, agent }: AttemptRecord) => traffic.replies + (agent ? 0.5 : 0);
  return records.toSorted((a, b) => reach(b) - reach(a) || b.attempt - a.attempt)[0];
}
