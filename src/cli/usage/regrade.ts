import type { Command } from "commander";
import { buildNetworkOption, trustBuildsOption } from "../grant-options.ts";
import { withSandboxOptions } from "../sandbox-options.ts";
import { concurrencyOption, example, judgeOption, lazily } from "./shared.ts";

export function regradeCommand(program: Command): void {
  withSandboxOptions(program.command("regrade [run]"))
    .description(
      "grade a run (default: the newest) again from its evidence, calling no agent and keeping earlier grades",
    )
    .option("--tasks <paths...>", "grade only these tasks, as defined there (default: all, where the run found them)")
    .addOption(judgeOption())
    .addOption(concurrencyOption())
    .addOption(buildNetworkOption())
    .addOption(trustBuildsOption())
    .addHelpText("after", example("regrade --tasks tasks/sales-total"))
    .action(lazily(() => import("../commands/regrade.ts")));
}
