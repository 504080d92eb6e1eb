import type { Command } from "commander";
import { example, formatOption, lazily } from "./shared.ts";

export function compareCommand(program: Command): void {
  program
    .command("compare [baseline] [run]")
    .description("gate a run (default: the newest) on safety, on floors, and against a saved baseline or another run")
    .option("--gate <file>", "floors and policy (default: the project's gate.yaml, if it has one)")
    .option("--fail-on-regression", "fail, rather than warn, if scores have dropped")
    .option("--junit <file>", "also write the gate's findings as JUnit XML")
    .addOption(formatOption())
    .addHelpText("after", example("compare main --fail-on-regression"))
    .action(lazily(() => import("../commands/compare.ts")));
}
