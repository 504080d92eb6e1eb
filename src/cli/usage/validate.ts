import type { Command } from "commander";
import { repeated } from "../arguments.ts";
import { withGrantOptions } from "../grant-options.ts";
import { withSandboxOptions } from "../sandbox-options.ts";
import { concurrencyOption, example, formatOption, lazily, tasksOption } from "./shared.ts";

export function validateCommand(program: Command): void {
  withGrantOptions(withSandboxOptions(program.command("validate")))
    .description("show, with no key, that solutions pass, idling fails, graders are stable and no answer is visible")
    .addOption(tasksOption())
    .option("--where <key=value>", "keep only the tasks with this tag; repeat it to require several", repeated)
    .addOption(concurrencyOption())
    .addOption(formatOption())
    .addHelpText("after", example("validate --where complexity=L1"))
    .action(lazily(() => import("../commands/validate.ts")));
}
