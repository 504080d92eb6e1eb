import type { Command } from "commander";
import { example, lazily } from "./shared.ts";

export function doctorCommand(program: Command): void {
  program
    .command("doctor")
    .description("check Docker, the project's files and its keys, and say what is missing")
    .addHelpText("after", example("doctor"))
    .action(lazily(() => import("../commands/doctor.ts")));
}
