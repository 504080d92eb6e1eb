import type { Command } from "commander";
import { example, lazily } from "./shared.ts";

export function baselineCommand(program: Command): void {
  program
    .command("baseline <name> [run]")
    .description("save a run (default: the newest) as baselines/<name>.json, to commit and compare with")
    .addHelpText("after", example("baseline main"))
    .action(lazily(() => import("../commands/baseline.ts")));
}
