import { type Grants, splitGrants } from "../../plan/grants.ts";
import { compareReplay, type ReplayComparison } from "../../results/replay-comparison.ts";
import { RESULTS_FOLDER } from "../../results/run-folder.ts";
import { planReplay } from "../../run/replay/plan-replay.ts";
import { runReplay } from "../../run/replay/run-replay.ts";
import { EXIT } from "../exit-codes.ts";
import { interruptSignal } from "../interrupt.ts";
import { renderReplay } from "../output/replay.ts";
import { printableJson, printableLine, printableText, someOf } from "../output/text.ts";
import { unitTitle } from "../output/unit.ts";
import { onlyUnit, pickUnits } from "../pick-units.ts";
import { showPreparation } from "../progress.ts";
import { type SandboxFlags, splitSandbox } from "../sandbox-options.ts";

interface Flags extends Grants, SandboxFlags {
  where?: string[];
  fromStep?: number;
  model?: string;
  format: "table" | "json";
}

export default async function replay(id: string | undefined, { where, format, ...flags }: Flags): Promise<number> {
  const signal = interruptSignal();
  const { sandbox, ...request } = splitSandbox(flags);
  const original = onlyUnit(await pickUnits(id, where));
  const planned = await planReplay({ ...splitGrants(request), project: ".", original });
  const { changed, recording } = planned;
  console.error(printableLine(`Replaying ${unitTitle(original)}`));
  for (const kind of changed) console.error(`Its ${kind} has changed since it ran.`);
  if (recording.gaps.length > 0) {
    console.error(printableLine(`Not recorded, so refused during the replay: ${someOf(recording.gaps)}`));
  }

  const folder = await runReplay(planned, RESULTS_FOLDER, { sandbox, signal, onEvent: showPreparation });
  if (signal.aborted) return EXIT.interrupted;
  const comparison = compareReplay(RESULTS_FOLDER, folder);
  if (!comparison) {
    console.error(printableText(`error: ${folder.readAttempt(planned.unit.id, 1).fault?.message}`));
    return EXIT.unfinished;
  }
  process.stdout.write(format === "json" ? `${printableJson(comparison, 2)}\n` : renderReplay(comparison));
  console.error(`To see its steps: matrix show ${folder.run}`);
  return exitCodeOf(comparison);
}

/** A replay that goes live is meant to end differently, and one that does not is meant to end the same. */
function exitCodeOf({ mode, divergences, sameScore, recorded, now }: ReplayComparison): number {
  if (divergences.length > 0) return EXIT.gateFailed;
  if (now.score === null && (mode === "branch" || recorded?.score !== null)) return EXIT.unfinished;
  return mode === "repeat" && sameScore === false ? EXIT.gateFailed : EXIT.ok;
}
