import type { Command } from "commander";
import { commaList, dollars, repeated, wholeNumber } from "../arguments.ts";
import { withGrantOptions } from "../grant-options.ts";
import { withSandboxOptions } from "../sandbox-options.ts";
import { concurrencyOption, example, judgeOption, lazily, tasksOption, usageHint } from "./shared.ts";

export function runCommand(program: Command): void {
  withGrantOptions(withSandboxOptions(program.command("run")))
    .description("run models × harnesses × tasks, or resume a run")
    .option("--models <names>", "names or globs, separated by commas", commaList)
    .option("--harnesses <names>", "names or globs, separated by commas", commaList)
    .addOption(tasksOption())
    .option("--where <key=value>", "keep only what has this tag; repeat it to require several", repeated)
    .addOption(judgeOption())
    .option("--no-judge", "score on checks alone, and leave out tasks that only a judge can score")
    .option("--repeats <n>", "run each unit this many times", wholeNumber)
    .addOption(concurrencyOption())
    .option("--name <run>", "name the run; the same name again resumes it and retries its errors")
    .option("--afresh", "start units that were cut off from their beginning, and pay for their steps again")
    .option("--max-cost <dollars>", "leave the remaining units pending once the run has spent this much", dollars)
    .option("--pilot <n>", "run this many units of each pair, then project the whole run's cost and time", wholeNumber)
    .option(
      "--until-decided [baseline]",
      "stop each pair once it cannot come first or, given a baseline, once it has regressed",
    )
    .option("--shard <i/n>", "run the i-th of n equal parts of the plan; `matrix import` joins them")
    .option("--dry-run", "show the plan and run nothing")
    .showHelpAfterError(usageHint("run --tasks sales-total --harnesses minimal"))
    .addHelpText("after", example("run --models 'scripted-*' --harnesses minimal --where complexity=L1 --repeats 3"))
    .action(lazily(() => import("../commands/run.ts")));
}
