import type { Command } from "commander";
import { wholeNumber } from "../arguments.ts";
import { example, formatOption, lazily, whereOption } from "./shared.ts";

export function subsetCommand(program: Command): void {
  program
    .command("subset")
    .description("pick a small set of tasks to gate on, from past results")
    .option("--size <n>", "tasks to pick", wholeNumber, 20)
    .addOption(whereOption())
    .addOption(formatOption("csv", "ids"))
    .addHelpText("after", example('run --tasks "$(matrix subset --size 10 --format ids)"'))
    .action(lazily(() => import("../commands/subset.ts")));
}
