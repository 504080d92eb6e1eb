import { publishResults } from "../../results/publish.ts";
import type { UnitKey } from "../../results/records.ts";
import { type RegradeRequest, regradeRun } from "../../run/grading/regrade.ts";
import { defaultConcurrency } from "../../run/prepare/limits.ts";
import { leavesPending } from "../../support/errors.ts";
import { EXIT } from "../exit-codes.ts";
import { interruptSignal } from "../interrupt.ts";
import { renderLeaderboard } from "../output/leaderboard.ts";
import { countOf } from "../output/quantities.ts";
import { printableText, someOf } from "../output/text.ts";
import { type SandboxFlags, splitSandbox } from "../sandbox-options.ts";

type RegradeFlags = Partial<
  Pick<RegradeRequest, "tasks" | "judge" | "concurrency" | "allowBuildNetwork" | "trustBuilds">
> &
  SandboxFlags;

export default async function regrade(run: string | undefined, flags: RegradeFlags): Promise<number> {
  const signal = interruptSignal();
  const counts = { graded: 0, changed: 0, errors: 0, refused: 0 };
  const say = (line: string) => console.error(printableText(line));
  const faultsShown = new Set<string>();
  const request = splitSandbox(flags);
  const folder = await regradeRun({
    concurrency: defaultConcurrency(request.sandbox),
    ...request,
    project: ".",
    run,
    signal,
    onNote: say,
    onRefusal(reason, units) {
      counts.refused += units.length;
      say(`refused: ${reason}\n    Left as graded before: ${someOf(units.map(nameOf))}.`);
    },
    onGrade({ key, grade, before, after }) {
      const { fault } = grade ?? after;
      if (!fault) counts.graded++;
      if (!fault && after.score !== before.score) counts.changed++;
      if (!fault || leavesPending(fault.cause)) return;
      counts.errors++;
      const outcome = after.status === "scored" ? "keeps its earlier grade" : "has no grade by the present checks";
      // Many units often share one fault, such as a broken script and its log.
      if (!faultsShown.has(fault.message))
        say(`${fault.cause} error: ${fault.message}\n    ${nameOf(key)} ${outcome}.`);
      faultsShown.add(fault.message);
    },
  });
  await publishResults(folder.resultsPath);
  const { graded, changed, errors, refused } = counts;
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
