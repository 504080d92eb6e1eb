import { leavesPending } from "../../errors.ts";
import { publishResults } from "../../results/publish.ts";
import { type RegradeRequest, regradeRun } from "../../run/grading/regrade.ts";
import { defaultConcurrency } from "../../run/prepare/concurrency.ts";
import { EXIT } from "../exit-codes.ts";
import { interruptSignal } from "../interrupt.ts";
import { renderLeaderboard } from "../output/leaderboard.ts";
import { countOf } from "../output/quantities.ts";
import { printableText } from "../output/text.ts";
import { type SandboxFlags, splitSandbox } from "../sandbox-options.ts";

type RegradeFlags = Partial<
  Pick<RegradeRequest, "tasks" | "judge" | "concurrency" | "allowBuildNetwork" | "trustBuilds">
> &
  SandboxFlags;

export default async function regrade(run: string | undefined, flags: RegradeFlags): Promise<number> {
  const signal = interruptSignal();
  const counts = { graded: 0, changed: 0, errors: 0 };
  const faultsShown = new Set<string>();
  const request = splitSandbox(flags);
  const folder = await regradeRun({
    concurrency: defaultConcurrency(request.sandbox),
    ...request,
    project: ".",
    run,
    signal,
    onGrade(before, { verdict, fault }) {
      if (verdict) counts.graded++;
      if (verdict && verdict.score !== before?.verdict?.score) counts.changed++;
      if (!fault || leavesPending(fault.cause)) return;
      counts.errors++;
      if (!faultsShown.has(fault.message)) console.error(printableText(`${fault.cause} error: ${fault.message}`));
      faultsShown.add(fault.message);
    },
  });
  await publishResults(folder.resultsPath);
  console.error(
    `${folder.run}: graded ${countOf(counts.graded, "unit")} again, ${counts.changed} with a new score; ${countOf(counts.errors, "error")}`,
  );
  process.stdout.write(await renderLeaderboard(folder.resultsPath, folder.run));
  return signal.aborted ? EXIT.interrupted : counts.errors > 0 ? EXIT.unfinished : EXIT.ok;
}
