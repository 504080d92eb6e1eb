import { type Command, Option } from "commander";
import { example, lazily, whereOption } from "./shared.ts";

export function showCommand(program: Command): void {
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
