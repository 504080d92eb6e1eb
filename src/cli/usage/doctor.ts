import type { Command } from "commander";
import { withSandboxOptions } from "../sandbox-options.ts";
import { example, lazily } from "./shared.ts";

export function doctorCommand(program: Command): void {
  withSandboxOptions(program.command("doctor"))
    .description("check Docker or the cluster, the project's files and its keys, and say what is missing")
    .addHelpText("after", example("doctor"))
    .action(lazily(() => import("../commands/doctor.ts")));
}
