import type { Command } from "commander";
import { wholeNumber } from "../arguments.ts";
import { example, formatOption, lazily, whereOption } from "./shared.ts";

export const GATE_COMMANDS = [baselineCommand, compareCommand, subsetCommand];

function baselineCommand(program: Command): void {
  program
    .command("baseline <name> [run]")
    .description("save a run (default: the newest) as baselines/<name>.json, to commit and compare with")
    .addHelpText("after", example("baseline main"))
    .action(lazily(() => import("../commands/baseline.ts")));
}

function compareCommand(program: Command): void {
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

function subsetCommand(program: Command): void {
  program
    .command("subset")
    .description("pick a small set of tasks to gate on, from past results")
    .option("--size <n>", "tasks to pick", wholeNumber, 20)
    .addOption(whereOption())
    .addOption(formatOption("csv", "ids"))
    .addHelpText("after", example('run --tasks "$(matrix subset --size 10 --format ids)"'))
    .action(lazily(() => import("../commands/subset.ts")));
}
