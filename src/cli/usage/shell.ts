import type { Command } from "commander";
import { buildNetworkOption, trustBuildsOption } from "../grant-options.ts";
import { withSandboxOptions } from "../sandbox-options.ts";
import { example, lazily, usageHint, whereOption } from "./shared.ts";

export function shellCommand(program: Command): void {
  withSandboxOptions(program.command("shell <id> [command...]"))
    .description("open a terminal in a unit's sandbox, with its final workspace, or run a command there")
    .addOption(whereOption())
    .addOption(buildNetworkOption())
    .addOption(trustBuildsOption())
    .showHelpAfterError(usageHint("shell 3fa9c2d1 -- ls -la"))
    .addHelpText("after", example("shell 3fa9c2d1 -- python -m pytest -x"))
    .action(lazily(() => import("../commands/shell.ts")));
}
