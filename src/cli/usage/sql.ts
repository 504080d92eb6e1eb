import type { Command } from "commander";
import { example, formatOption, lazily } from "./shared.ts";

export function sqlCommand(program: Command): void {
  program
    .command("sql <query>")
    .description("query the results, which it cannot change")
    // A query may start with a comment, which looks like a flag.
    .allowUnknownOption()
    .addOption(formatOption("csv"))
    .addHelpText("after", example('sql "SELECT cause, count(*) FROM units GROUP BY cause"'))
    .action(lazily(() => import("../commands/sql.ts")));
}
