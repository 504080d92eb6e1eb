import type { Command } from "commander";
import { example, lazily } from "./shared.ts";

export function importCommand(program: Command): void {
  program
    .command("import <paths...>")
    .description("add the runs of another results folder, or a leaderboard's published submissions")
    .option("--as <run>", "give the run this name here")
    .addHelpText("after", example("import ../other-machine/results"))
    .action(lazily(() => import("../commands/import.ts")));
}
