import { type Command, Option } from "commander";
import { example, lazily, whereOption } from "./shared.ts";

export const SHARE_COMMANDS = [siteCommand, exportCommand, importCommand];

function siteCommand(program: Command): void {
  program
    .command("site")
    .description("write the leaderboard as a static site, which opens from a file")
    .option("--out <dir>", "the folder to write it in; other files there are left alone", "site")
    .option("--with-answers", "also publish checks' names and details, judges' reasons and solutions")
    .addOption(new Option("--scores-only", "publish no prompt, trajectory, answer or file").conflicts("withAnswers"))
    .addHelpText("after", example("site --out public"))
    .action(lazily(() => import("../commands/site.ts")));
}

function exportCommand(program: Command): void {
  program
    .command("export")
    .description("write results in another tool's format")
    .argument("<format>", "atif for trajectories, or a benchmark's name for a submission to its leaderboard")
    .addOption(whereOption())
    .option("--out <dir>", "the folder to write in (default: results/exports/<format>)")
    .addHelpText("after", example("export atif --where harness=minimal --out trajectories"))
    .action(lazily(() => import("../commands/export.ts")));
}

function importCommand(program: Command): void {
  program
    .command("import <paths...>")
    .description("add the runs of another results folder, or a leaderboard's published submissions")
    .option("--as <run>", "give the run this name here")
    .addHelpText("after", example("import ../other-machine/results"))
    .action(lazily(() => import("../commands/import.ts")));
}
