import { type Command, Option } from "commander";
import { commaList } from "../arguments.ts";
import { example, formatOption, lazily, usageHint, whereOption } from "./shared.ts";

export function sliceCommand(program: Command): void {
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
