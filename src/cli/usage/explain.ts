import type { Command } from "commander";
import { example, formatOption, lazily, whereOption } from "./shared.ts";

export function explainCommand(program: Command): void {
  program
    .command("explain")
    .description("show how much of the variation is due to the model, the harness and the task")
    .addOption(whereOption())
    .addOption(formatOption())
    .addHelpText("after", example("explain --where complexity=L1"))
    .action(lazily(() => import("../commands/explain.ts")));
}
