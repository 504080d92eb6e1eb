import type { Command } from "commander";
import { MUTATION_KINDS } from "../../library/mutate/kinds.ts";
import { commaList, repeated, seedNumber } from "../arguments.ts";
import { example, lazily, tasksOption } from "./shared.ts";

export function mutateCommand(program: Command): void {
  program
    .command("mutate")
    .description("write harder variants of tasks, with planted instructions, distractors or failing tools")
    .addOption(tasksOption())
    .option("--where <key=value>", "keep only tasks with this tag; repeat it to require several", repeated)
    .option("--kinds <names>", `names or globs, separated by commas, of ${MUTATION_KINDS.join(", ")}`, commaList)
    .option("--seed <n>", "the same seed gives the same variants", seedNumber, 1)
    .option("--out <dir>", "the folder to write in", "variants")
    .addHelpText("after", example("mutate --tasks @bundled/office --kinds 'injected-*' --seed 7"))
    .action(lazily(() => import("../commands/mutate.ts")));
}
