import type { Command } from "commander";
import { quote } from "shlex";
import { describeRefusals } from "../../catalog/project.ts";
import { completeRun, openRun } from "../../library/open-run.ts";
import { flagsOf } from "../../plan/grants.ts";
import { shardName } from "../../plan/shard.ts";
import { awaitsLeaderboard } from "../../results/status.ts";
import { defaultConcurrency } from "../../run/prepare/limits.ts";
import type { PreparedRun, RunRequest } from "../../run/prepare/prepare.ts";
import { EXIT } from "../exit-codes.ts";
import { keepHeapSmall } from "../heap.ts";
import { interruptSignal } from "../interrupt.ts";
import { describeFacts, describePlan, describeUnsolved, renderProjection, renderUnits } from "../output/plan.ts";
import { countOf } from "../output/quantities.ts";
import { printableText } from "../output/text.ts";
import { Progress } from "../progress.ts";
import { type SandboxFlags, splitSandbox, typedSandboxFlags } from "../sandbox-options.ts";

type RunFlags = Omit<RunRequest, "project" | "sandbox"> & SandboxFlags & { dryRun?: boolean };

export default async function run({ dryRun, ...flags }: RunFlags, command: Command): Promise<number> {
  const signal = interruptSignal();
  using prepared = await openRun({ ...splitSandbox(flags), project: "." }, { isDry: dryRun });
  const { plan, todo, folder, states, concurrency = defaultConcurrency() } = prepared;
  if (plan.refused.length > 0) console.error(printableText(describeRefusals(plan.refused)));
  for (const line of describeUnsolved(plan)) console.error(printableText(line));
  for (const line of describeFacts(plan)) console.error(printableText(line));
  console.error(describePlan(prepared));
  if (dryRun) {
    process.stdout.write(renderUnits(prepared));
    return EXIT.ok;
  }

  keepHeapSmall(todo.length);
  {
    using progress = new Progress(todo);
    await completeRun(prepared, { signal, onEvent: (event) => progress.show(event) });
  }
  const { renderLeaderboard } = await import("../output/leaderboard.ts");
  process.stdout.write(await renderLeaderboard(folder.resultsPath, folder.run));
  if (flags.pilot) process.stdout.write(`\n${renderProjection(plan.units, states, concurrency)}`);

  const isFinished = reportUnfinished(prepared, signal.aborted, resumeCommand(prepared, command));
  if (isFinished && !signal.aborted) console.error(nextSteps(command));
  return signal.aborted ? EXIT.interrupted : isFinished ? EXIT.ok : EXIT.unfinished;
}

function nextSteps(command: Command): string {
  const { C: project } = command.optsWithGlobals();
  const matrix = project ? `matrix -C ${quote(project)}` : "matrix";
  return [
    "\nNext:",
    `  ${matrix} slice     # scores with their intervals, by any tag`,
    `  ${matrix} explain   # what is behind them, and why units failed`,
    `  ${matrix} site      # the leaderboard`,
  ].join("\n");
}

/** With what a run does not remember, so that pasting it works and spends no more than was allowed. */
function resumeCommand({ plan, folder, share }: PreparedRun, command: Command): string {
  const { maxCost, C: project } = command.optsWithGlobals();
  const words = [
    project && `-C ${quote(project)}`,
    `run --name ${folder.run}`,
    // Another shard may be using this folder.
    share.shards.length === 1 && `--shard ${share.shards.map(shardName)}`,
    maxCost && `--max-cost ${maxCost}`,
    ...flagsOf(plan.grants),
    ...typedSandboxFlags(command).map(quote),
  ];
  return `matrix ${words.filter(Boolean).join(" ")}`;
}

function reportUnfinished(prepared: PreparedRun, interrupted: boolean, resume: string): boolean {
  const { plan, record, folder, states, share } = prepared;
  const own = record.units.filter(({ unit }) => share.has(unit));
  const groups = Object.groupBy(own, ({ unit }) => {
    const state = states.get(unit);
    return state && awaitsLeaderboard(state) ? "hidden" : (state?.status ?? "pending");
  });
  const { error = [], pending = [], hidden = [] } = groups;
  const formats = new Map(record.tasks.map(({ name, format }) => [name, format]));
  for (const [format, units] of Map.groupBy(hidden, ({ task }) => formats.get(task))) {
    console.error(
      `${countOf(units.length, "unit")} with a hidden answer ran, and cannot be scored here. ` +
        `To submit: matrix export ${format} --where run=${folder.run}`,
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
