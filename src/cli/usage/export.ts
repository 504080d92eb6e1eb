import { Argument, type Command } from "commander";
import { EXPORT_FORMATS } from "../../library/export/formats.ts";
import { example, lazily, whereOption } from "./shared.ts";

export function exportCommand(program: Command): void {
  program
    .command("export")
    .description("write results in another tool's format")
    .addArgument(new Argument("<format>", "what to write").choices(Object.keys(EXPORT_FORMATS)))
    .addOption(whereOption())
    .option("--out <dir>", "the folder to write in (default: results/exports/<format>)")
    .addHelpText("after", example("export atif --where harness=minimal --out trajectories"))
    .action(lazily(() => import("../commands/export.ts")));
}
