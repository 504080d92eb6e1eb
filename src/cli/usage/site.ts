import { type Command, Option } from "commander";
import { example, lazily } from "./shared.ts";

export function siteCommand(program: Command): void {
  program
    .command("site")
    .description("write the leaderboard as a static site, which opens from a file")
    .option("--out <dir>", "the folder to write it in; other files there are left alone", "site")
    .option("--with-answers", "also publish checks' names and details, judges' reasons and solutions")
    .addOption(new Option("--scores-only", "publish no prompt, trajectory, answer or file").conflicts("withAnswers"))
    .addHelpText("after", example("site --out public"))
    .action(lazily(() => import("../commands/site.ts")));
}
