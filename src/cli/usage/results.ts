import { type Command, Option } from "commander";
import { commaList, wholeNumber } from "../arguments.ts";
import { buildNetworkOption, trustBuildsOption } from "../grant-options.ts";
import { withSandboxOptions } from "../sandbox-options.ts";
import { concurrencyOption, example, formatOption, lazily, usageHint, whereOption } from "./shared.ts";

export const RESULTS_COMMANDS = [
  sliceCommand,
  explainCommand,
  showCommand,
  workspaceCommand,
  shellCommand,
  attributeCommand,
  labelCommand,
  sqlCommand,
  removeCommand,
];

function sliceCommand(program: Command): void {
  program
    .command("slice")
    .description("show scores with their 95% intervals, by model, harness, run or any tag")
    .option("--by <dimensions>", "separated by commas (default: model,harness)", commaList)
    .addOption(whereOption())
    .option("--measures <names>", "such as pass_rate, pass@3, cost_usd; rows are ranked on the first", commaList)
    .option("--pivot <dimension>", "give each of its values a column")
    .option("--same-tasks", "keep only the tasks that every model, harness or run in the table has scored")
    .addOption(
      new Option("--missing <policy>", "for units in error or pending").choices(["skip", "zero"]).default("skip"),
    )
    .option("--aggregates", "slice the imported aggregates instead of the units (the default if there are no units)")
    .addOption(formatOption("csv", "parquet"))
    .showHelpAfterError(usageHint("slice --by harness,complexity"))
    .addHelpText("after", example("slice --by model --pivot harness --where complexity=L1"))
    .action(lazily(() => import("../commands/slice.ts")));
}

function explainCommand(program: Command): void {
  program
    .command("explain")
    .description("show how much of the variation is due to the model, the harness and the task")
    .addOption(whereOption())
    .addOption(formatOption())
    .addHelpText("after", example("explain --where complexity=L1"))
    .action(lazily(() => import("../commands/explain.ts")));
}

function showCommand(program: Command): void {
  program
    .command("show [id]")
    .description("show a unit's trajectory, checks and files, or list the units that match")
    .addOption(whereOption())
    .option("--file <path>", "print this file of its final workspace instead")
    .option("--raw", "give that file's exact bytes, for saving")
    .option("--full", "cut no text and no list")
    .addOption(new Option("--format <format>", "of the output").choices(["table", "json"]).default("table"))
    .addHelpText("after", example("show --where harness=minimal --where task=find-error"))
    .action(lazily(() => import("../commands/show.ts")));
}

function workspaceCommand(program: Command): void {
  program
    .command("workspace [id]")
    .description("write a unit's final workspace as a folder")
    .addOption(whereOption())
    .option("--out <dir>", "a folder that does not exist yet (default: workspace-<id>)")
    .addHelpText("after", example("workspace 3fa9c2d1 --out attempt"))
    .action(lazily(() => import("../commands/workspace.ts")));
}

function shellCommand(program: Command): void {
  withSandboxOptions(program.command("shell <id> [command...]"))
    .description("open a terminal in a unit's sandbox, with its final workspace, or run a command there")
    .addOption(whereOption())
    .addOption(buildNetworkOption())
    .addOption(trustBuildsOption())
    .showHelpAfterError(usageHint("shell 3fa9c2d1 -- ls -la"))
    .addHelpText("after", example("shell 3fa9c2d1 -- python -m pytest -x"))
    .action(lazily(() => import("../commands/shell.ts")));
}

function attributeCommand(program: Command): void {
  program
    .command("attribute")
    .description("ask a judge why units failed, where no rule can tell")
    .addOption(whereOption())
    .option("--judge <name>", "the model to ask (default: the first judge of models.yaml)")
    .addOption(concurrencyOption())
    .addHelpText("after", example("attribute --where harness=minimal --judge openai/gpt-6-luna"))
    .action(lazily(() => import("../commands/attribute.ts")));
}

function labelCommand(program: Command): void {
  program
    .command("label <id> <label>")
    .description("say yourself why a unit failed, overriding rules and judges")
    .requiredOption("--note <text>", "what shows it")
    .option("--step <n>", "the step that shows it", wholeNumber)
    .option("--author <name>", "who says so")
    .addOption(whereOption())
    .addHelpText("after", example('label 3fa9c2d1 bad_task --note "The prompt never names the file."'))
    .action(lazily(() => import("../commands/label.ts")));
}

function sqlCommand(program: Command): void {
  program
    .command("sql <query>")
    .description("query the results, which it cannot change")
    // A query may start with a comment, which looks like a flag.
    .allowUnknownOption()
    .addOption(formatOption("csv"))
    .addHelpText("after", example('sql "SELECT cause, count(*) FROM units GROUP BY cause"'))
    .action(lazily(() => import("../commands/sql.ts")));
}

function removeCommand(program: Command): void {
  program
    .command("remove <runs...>")
    .description("delete runs, and the stored content that no other run uses")
    .addHelpText("after", example("remove nightly-0412"))
    .action(lazily(() => import("../commands/remove.ts")));
}
