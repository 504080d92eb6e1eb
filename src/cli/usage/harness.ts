import type { Command } from "commander";
import { buildNetworkOption, trustBuildsOption, withGrantOptions } from "../grant-options.ts";
import { withSandboxOptions } from "../sandbox-options.ts";
import { example, formatOption, lazily } from "./shared.ts";

export function harnessCommand(program: Command): void {
  const harness = program.command("harness").description("check that harnesses work, or pin what they install");

  withGrantOptions(withSandboxOptions(harness.command("check [names...]")))
    .description("show, with no key, that each harness builds, reaches its model, calls a tool, writes and answers")
    .addOption(formatOption())
    .addHelpText("after", example("harness check minimal my-agent"))
    .action(lazily(() => import("../commands/harness-check.ts")));

  harness
    .command("lock <names...>")
    .description("pin by hash what these harnesses install, taking the newest versions that they allow")
    .addOption(buildNetworkOption())
    .addOption(trustBuildsOption())
    .addHelpText("after", example("harness lock my-agent"))
    .action(lazily(() => import("../commands/harness-lock.ts")));
}
