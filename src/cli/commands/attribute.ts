import { labelByJudge } from "../../library/units/label.ts";
import { EXIT } from "../exit-codes.ts";
import { interruptSignal } from "../interrupt.ts";
import { countOf, formatDollars } from "../output/quantities.ts";
import { printableLine, printableText } from "../output/text.ts";
import { shortId } from "../output/unit.ts";

interface Options {
  where?: string[];
  judge?: string;
  concurrency?: number;
}

export default async function attribute(flags: Options): Promise<number> {
  const signal = interruptSignal();
  const faults: string[] = [];
  let labelled = 0;
  const { costUsd } = await labelByJudge({
    ...flags,
    project: ".",
    signal,
    onLabel(unit, { label }) {
      labelled++;
      console.log(printableLine(`${shortId(unit)}  ${unit.model} × ${unit.harness} × ${unit.task}: ${label}`));
    },
    onError(unit, message) {
      if (!faults.includes(message)) console.error(printableText(`${shortId(unit)}: ${message}`));
      faults.push(message);
    },
  });
  const errors = faults.length > 0 ? ` ${countOf(faults.length, "error")}: run this again to retry.` : "";
  console.error(
    `Model-labelled ${countOf(labelled, "unit")}${costUsd ? ` for ${formatDollars(costUsd)}` : ""}.${errors}`,
  );
  return signal.aborted ? EXIT.interrupted : faults.length > 0 ? EXIT.unfinished : EXIT.ok;
}
