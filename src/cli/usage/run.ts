import { type Command, Option } from "commander";
import { commaList, dollars, repeated, seedNumber, wholeNumber } from "../arguments.ts";
import { buildNetworkOption, trustBuildsOption, withGrantOptions } from "../grant-options.ts";
import { withSandboxOptions } from "../sandbox-options.ts";
import { concurrencyOption, example, judgeOption, lazily, tasksOption, usageHint, whereOption } from "./shared.ts";

export const RUN_COMMANDS = [runCommand, regradeCommand, replayCommand];

function runCommand(program: Command): void {
  withGrantOptions(withSandboxOptions(program.command("run")))
    .description("run models × harnesses × tasks, or resume a run")
    .option("--models <names>", "names, globs or provider/model, separated by commas", commaList)
    .option("--harnesses <names>", "names or globs, separated by commas", commaList)
    .addOption(tasksOption())
    .option("--where <key=value>", "keep only what has this tag; repeat it to require several", repeated)
    .addOption(judgeOption())
    .option("--no-judge", "score on checks alone, and leave out tasks that only a judge can score")
    .option("--repeats <n>", "run each unit this many times", wholeNumber)
    .addOption(concurrencyOption("as many as the host and providers have room for"))
    .option("--name <run>", "name the run; the same name again resumes it and retries its errors")
    .option("--afresh", "start units that were cut off from their beginning, and pay for their steps again")
    .option("--max-cost <dollars>", "leave pending the units that would take the run past this cost", dollars)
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

function regradeCommand(program: Command): void {
  withSandboxOptions(program.command("regrade [run]"))
    .description(
      "grade a run (default: the newest) again from its evidence, calling no agent and keeping earlier grades",
    )
    .option("--tasks <paths...>", "grade only these tasks, as defined there (default: all, where the run found them)")
    .addOption(judgeOption())
    .addOption(concurrencyOption())
    .addOption(buildNetworkOption())
    .addOption(trustBuildsOption())
    .addHelpText("after", example("regrade --tasks tasks/sales-total"))
    .action(lazily(() => import("../commands/regrade.ts")));
}

function replayCommand(program: Command): void {
  withGrantOptions(withSandboxOptions(program.command("replay [id]")))
    .description("run a unit again from its recorded replies, at no cost, and show where it diverges")
    .addOption(whereOption())
    .option("--from-step <n>", "replay steps 1 to n, as matrix show numbers them, and then go live", seedNumber)
    .option("--model <name>", "the model that takes over (default: the unit's own)")
    .addOption(new Option("--format <format>", "of the output").choices(["table", "json"]).default("table"))
    .addHelpText("after", example("replay 3fa9c2d1 --from-step 2 --model openai/gpt-6-luna"))
    .action(lazily(() => import("../commands/replay.ts")));
}
