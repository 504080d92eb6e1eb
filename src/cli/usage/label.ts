import type { Command } from "commander";
import { wholeNumber } from "../arguments.ts";
import { example, lazily, whereOption } from "./shared.ts";

export function labelCommand(program: Command): void {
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
