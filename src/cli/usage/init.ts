import type { Command } from "commander";
import { example, lazily } from "./shared.ts";

export function initCommand(program: Command): void {
  program
    .command("init [dir]")
    .description("make a small project that runs with no key, overwriting nothing")
    .addHelpText("after", example("init my-evals"))
    .action(lazily(() => import("../commands/init.ts")));
}
