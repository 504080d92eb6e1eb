import type { Command } from "commander";
import { MUTATION_KINDS } from "../../library/mutate/kinds.ts";
import { commaList, repeated, seedNumber } from "../arguments.ts";
import { allowReadOption, buildNetworkOption, trustBuildsOption, withGrantOptions } from "../grant-options.ts";
import { registryOption, withClusterChoice, withSandboxOptions } from "../sandbox-options.ts";
import { concurrencyOption, example, formatOption, lazily, tasksOption } from "./shared.ts";

export const SET_UP_COMMANDS = [
  initCommand,
  doctorCommand,
  harnessCommand,
  validateCommand,
  mutateCommand,
  imagesCommand,
  cleanCommand,
];

function initCommand(program: Command): void {
  program
    .command("init [dir]")
    .description("make a small project that runs with no key, overwriting nothing")
    .addHelpText("after", example("init my-evals"))
    .action(lazily(() => import("../commands/init.ts")));
}

function doctorCommand(program: Command): void {
  withSandboxOptions(program.command("doctor"))
    .description("check Docker or the cluster, the project's files and its keys, and say what is missing")
    .addHelpText("after", example("doctor"))
    .action(lazily(() => import("../commands/doctor.ts")));
}

function harnessCommand(program: Command): void {
  const harness = program.command("harness").description("check that harnesses work, or pin what they install");

  withGrantOptions(withSandboxOptions(harness.command("check [names...]")))
    .description("show, with no key, that each harness builds, reaches its model, calls a tool, writes and answers")
    .option("--models <names>", "try each with these models instead, in a few paid calls; names or globs", commaList)
    .addOption(formatOption())
    .addHelpText("after", example("harness check minimal my-agent"))
    .action(lazily(() => import("../commands/harness-check.ts")));

  harness
    .command("lock <names...>")
    .description("pin by hash what these harnesses install, taking the newest versions that they allow")
    .addOption(buildNetworkOption())
    .addOption(trustBuildsOption())
    .addHelpText("after", example("harness lock my-agent"))
    .action(lazily(() => import("../commands/harness-lock.ts")));
}

function validateCommand(program: Command): void {
  withGrantOptions(withSandboxOptions(program.command("validate")))
    .description("show, with no key, that solutions pass, idling fails, graders are stable and no answer is visible")
    .addOption(tasksOption())
    .option("--where <key=value>", "keep only the tasks with this tag; repeat it to require several", repeated)
    .addOption(concurrencyOption())
    .addOption(formatOption())
    .addHelpText("after", example("validate --where complexity=L1"))
    .action(lazily(() => import("../commands/validate.ts")));
}

function mutateCommand(program: Command): void {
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

function imagesCommand(program: Command): void {
  program
    .command("images")
    .description("build the images that a run needs, push them to a registry if one is named, and list them")
    .option("--harnesses <names>", "names or globs, separated by commas", commaList)
    .addOption(tasksOption())
    .option("--where <key=value>", "keep only what has this tag; repeat it to require several", repeated)
    .addOption(registryOption())
    .option("--out <file>", "describe them here, for the --prepared-images of a run that has no Docker engine")
    .addOption(allowReadOption())
    .addOption(buildNetworkOption())
    .addOption(trustBuildsOption())
    .addHelpText(
      "after",
      example("images --harnesses minimal,codex --registry registry.example.com/team --out images.json"),
    )
    .action(lazily(() => import("../commands/images.ts")));
}

function cleanCommand(program: Command): void {
  withClusterChoice(program.command("clean"))
    .description("remove what killed runs left in Docker or a cluster, and the images that this project no longer uses")
    .option("--all", "remove every image that matrix has built or pulled, unless a live run or another project has it")
    .option("--dry-run", "show what would go and remove nothing")
    .addHelpText("after", example("clean --dry-run"))
    .action(lazily(() => import("../commands/clean.ts")));
}
