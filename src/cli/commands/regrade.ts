import { type RegradeOptions, regrade } from "../../library/regrade.ts";
import type { BuildGrants } from "../../plan/grants.ts";
import type { UnitKey } from "../../results/records.ts";
import { EXIT } from "../exit-codes.ts";
import { interruptSignal } from "../interrupt.ts";
import { renderLeaderboard } from "../output/leaderboard.ts";
import { countOf } from "../output/quantities.ts";
import { printableText, someOf } from "../output/text.ts";
import { type SandboxFlags, splitSandbox } from "../sandbox-options.ts";

type RegradeFlags = Pick<RegradeOptions, "tasks" | "judge" | "concurrency"> & BuildGrants & SandboxFlags;

export default async function regradeCommand(run: string | undefined, flags: RegradeFlags): Promise<number> {
  const signal = interruptSignal();
  const say = (line: string) => console.error(printableText(line));
  const faultsShown = new Set<string>();
  const { folder, graded, changed, errors, refused } = await regrade({
    ...splitSandbox(flags),
    project: ".",
    run,
    signal,
    onNote: say,
    onRefusal: (reason, units) => say(`refused: ${reason}\n    Left as graded before: ${someOf(units.map(nameOf))}.`),
    onError(unit, { cause, message }, keepsGrade) {
      const outcome = keepsGrade ? "keeps its earlier grade" : "has no grade by the present checks";
      // Many units often share one fault, such as a broken script and its log.
      if (!faultsShown.has(message)) say(`${cause} error: ${message}\n    ${nameOf(unit)} ${outcome}.`);
      faultsShown.add(message);
    },
  });
  const failures = [
    (errors > 0 || refused === 0) && countOf(errors, "error"),
    refused > 0 && `${countOf(refused, "unit")} refused`,
  ].filter(Boolean);
  say(`${folder.run}: graded ${countOf(graded, "unit")} again, ${changed} with a new score; ${failures.join(", ")}`);
  process.stdout.write(await renderLeaderboard(folder.resultsPath, folder.run));
  if (signal.aborted) return EXIT.interrupted;
  return refused > 0 ? EXIT.badInput : errors > 0 ? EXIT.unfinished : EXIT.ok;
}

function nameOf({ model, harness, task, repeat }: UnitKey): string {
  return `${model} × ${harness} × ${task}${repeat > 1 ? ` #${repeat}` : ""}`;
}
