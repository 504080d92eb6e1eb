import { type ReplayOptions, replayUnit, verdictOf } from "../../library/units/replay.ts";
import { EXIT } from "../exit-codes.ts";
import { keepHeapSmall } from "../heap.ts";
import { interruptSignal } from "../interrupt.ts";
import { renderReplay } from "../output/replay.ts";
import { printableJson, printableLine, printableText, someOf } from "../output/text.ts";
import { unitTitle } from "../output/unit.ts";
import { showPreparation } from "../progress.ts";
import { type SandboxFlags, splitSandbox } from "../sandbox-options.ts";

type Flags = Omit<ReplayOptions, "sandbox"> & SandboxFlags & { format: "table" | "json" };

const EXIT_CODES = { holds: EXIT.ok, differs: EXIT.gateFailed, unscored: EXIT.unfinished };

export default async function replay(id: string | undefined, { format, ...flags }: Flags): Promise<number> {
  keepHeapSmall(1);
  const replayed = await replayUnit(".", id, splitSandbox(flags), {
    signal: interruptSignal(),
    onEvent: showPreparation,
    onPlanned(original, { changed, recording }) {
      console.error(printableLine(`Replaying ${unitTitle(original)}`));
      for (const kind of changed) console.error(`Its ${kind} has changed since it ran.`);
      if (recording.gaps.length > 0) {
        console.error(printableLine(`Not recorded, so refused during the replay: ${someOf(recording.gaps)}`));
      }
    },
  });
  if (!replayed) return EXIT.interrupted;
  const { run, comparison, fault } = replayed;
  if (!comparison) {
    console.error(printableText(`error: ${fault?.message}`));
    return EXIT.unfinished;
  }
  process.stdout.write(format === "json" ? `${printableJson(comparison, 2)}\n` : renderReplay(comparison));
  console.error(`To see its steps: matrix show ${run}`);
  return EXIT_CODES[verdictOf(comparison)];
}
