import type { Command } from "commander";
import { concurrencyOption, example, lazily, whereOption } from "./shared.ts";

export function attributeCommand(program: Command): void {
  program
    .command("attribute")
    .description("ask a judge why units failed, where no rule can tell")
    .addOption(whereOption())
    .option("--judge <name>", "the model to ask (default: the first judge of models.yaml)")
    .addOption(concurrencyOption())
    .addHelpText("after", example("attribute --where harness=minimal --judge gpt-4o-mini"))
    .action(lazily(() => import("../commands/attribute.ts")));
}
