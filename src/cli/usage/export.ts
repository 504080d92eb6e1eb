import type { Command } from "commander";
import { example, lazily, whereOption } from "./shared.ts";

export function exportCommand(program: Command): void {
  program
    .command("export")
    .description("write results in another tool's format")
    .argument("<format>", "atif for trajectories, or a benchmark's name for a submission to its leaderboard")
    .addOption(whereOption())
    .option("--out <dir>", "the folder to write in (default: results/exports/<format>)")
    .addHelpText("after", example("export atif --where harness=minimal --out trajectories"))
    .action(lazily(() => import("../commands/export.ts")));
}
