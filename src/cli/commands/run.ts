import type { Command } from "commander";
import { quote } from "shlex";
import { describeRefusals } from "../../catalog/project.ts";
import { flagsOf, type Grants } from "../../plan/grants.ts";
import type { UnitKey } from "../../results/records.ts";
import { defaultConcurrency } from "../../run/concurrency.ts";
import { preflight } from "../../run/preflight.ts";
import { type PreparedRun, prepareRun, type RunRequest } from "../../run/prepare.ts";
import { executeRun } from "../../run/run.ts";
import { awaitsLeaderboard, statusOf } from "../../run/unit-state.ts";
import { EXIT } from "../exit-codes.ts";
import { splitGrants } from "../grant-options.ts";
import { interruptSignal } from "../interrupt.ts";
import { describePlan, describeUnsolved, renderProjection, renderUnits } from "../output/plan.ts";
import { countOf } from "../output/quantities.ts";
import { printableText } from "../output/text.ts";
import { Progress } from "../progress.ts";

interface RunFlags extends Omit<RunRequest, "project" | "grants">, Grants {
  concurrency?: number;
  maxCost?: number;
  untilDecided?: string | true;
  dryRun?: boolean;
}

export default async function run(flags: RunFlags, command: Command): Promise<number> {
  const { concurrency = defaultConcurrency(), maxCost, untilDecided, dryRun, ...request } = flags;
  const signal = interruptSignal();
  using prepared = await prepareRun({ ...splitGrants(request), project: "." });
  const { plan, todo, folder, states } = prepared;
  preflight(plan, todo, { needsPrices: maxCost !== undefined });
  const stoppingRule = untilDecided
    ? await (await import("../until-decided.ts")).stoppingRuleFor(prepared, untilDecided)
    : undefined;
  if (plan.refused.length > 0) console.error(printableText(describeRefusals(plan.refused)));
  for (const line of describeUnsolved(plan)) console.error(printableText(line));
  console.error(describePlan(prepared));
  if (dryRun) {
    process.stdout.write(renderUnits(prepared));
    return EXIT.ok;
  }

  {
    using progress = new Progress(todo);
    await executeRun(prepared, {
      concurrency,
      maxCostUsd: maxCost,
      stoppingRule,
      signal,
      onEvent: (event) => progress.show(event),
    });
  }
  // Only now, so that loading DuckDB does not delay the first unit.
  const { publishResults } = await import("../../results/publish.ts");
  const { renderLeaderboard } = await import("../output/leaderboard.ts");
  await publishResults(folder.resultsPath);
  process.stdout.write(await renderLeaderboard(folder.resultsPath, folder.run));
  if (request.pilot) process.stdout.write(`\n${renderProjection(plan.units, states, concurrency)}`);

  const isFinished = reportUnfinished(
    prepared,
    signal.aborted,
    resumeCommand(prepared, maxCost, command.parent?.opts().C),
  );
  return signal.aborted ? EXIT.interrupted : isFinished ? EXIT.ok : EXIT.unfinished;
}

/** With what a run does not remember, so that pasting it works and spends no more than was allowed. */
function resumeCommand({ plan, folder }: PreparedRun, maxCost?: number, project?: string): string {
  const words = [
    project && `-C ${quote(project)}`,
    `run --name ${folder.run}`,
    maxCost && `--max-cost ${maxCost}`,
    ...flagsOf(plan.grants),
  ];
  return `matrix ${words.filter(Boolean).join(" ")}`;
}

function reportUnfinished(
  { plan, record, states, folder }: PreparedRun,
  interrupted: boolean,
  resume: string,
): boolean {
  const gradingDigests = new Map(record.tasks.map(({ name, gradingDigest }) => [name, gradingDigest]));
  const standingOf = ({ unit, task }: UnitKey) => {
    const state = states.get(unit);
    // Its checks or judges have changed, and it has yet to be graded again like the others.
    if (state?.gradingDigest && state.gradingDigest !== gradingDigests.get(task)) return "pending";
    return awaitsLeaderboard(state) ? "hidden" : statusOf(state);
  };
  const { error = [], pending = [], hidden = [] } = Object.groupBy(record.units, standingOf);
  if (hidden.length > 0) {
    console.error(
      `${countOf(hidden.length, "unit")} with a hidden answer ran, and cannot be scored here. ` +
        `To submit: matrix export gaia --where run=${folder.run}`,
    );
  }
  if (error.length + pending.length === 0) return hidden.length === 0;
  console.error(
    `${interrupted ? "Interrupted. " : ""}${countOf(error.length, "unit")} in error, ${pending.length} pending. ` +
      `To resume: ${resume}`,
  );
  const picked = new Set(plan.units.map(({ id }) => id));
  const [outside, ...more] = [...error, ...pending].filter(({ unit }) => !picked.has(unit));
  if (outside) {
    console.error(
      `These filters left out ${more.length + 1} of them, such as ${outside.model} × ${outside.harness} × ${outside.task} #${outside.repeat}. ` +
        "Add --dry-run to see what a resume would run.",
    );
  }
  return false;
}
