import type { Command } from "commander";
import { withClusterChoice } from "../sandbox-options.ts";
import { example, lazily } from "./shared.ts";

export function cleanCommand(program: Command): void {
  withClusterChoice(program.command("clean"))
    .description("remove what killed runs left in Docker or a cluster, and the images that this project no longer uses")
    .option("--all", "remove every image that matrix has built, unless a live run has it")
    .option("--dry-run", "show what would go and remove nothing")
    .addHelpText("after", example("clean --dry-run"))
    .action(lazily(() => import("../commands/clean.ts")));
}
