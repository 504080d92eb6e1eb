import { type Command, Option } from "commander";
import { seedNumber } from "../arguments.ts";
import { withGrantOptions } from "../grant-options.ts";
import { withSandboxOptions } from "../sandbox-options.ts";
import { example, lazily, whereOption } from "./shared.ts";

export function replayCommand(program: Command): void {
  withGrantOptions(withSandboxOptions(program.command("replay [id]")))
    .description("run a unit again from its recorded replies, at no cost, and show where it diverges")
    .addOption(whereOption())
    .option("--from-step <n>", "replay steps 1 to n, as matrix show numbers them, and then go live", seedNumber)
    .option("--model <name>", "the model that takes over (default: the unit's own)")
    .addOption(new Option("--format <format>", "of the output").choices(["table", "json"]).default("table"))
    .addHelpText("after", example("replay 3fa9c2d1 --from-step 2 --model gpt-4o-mini"))
    .action(lazily(() => import("../commands/replay.ts")));
}
