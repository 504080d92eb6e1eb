import type { Command } from "commander";
import { commaList, repeated } from "../arguments.ts";
import { allowReadOption, buildNetworkOption, trustBuildsOption } from "../grant-options.ts";
import { registryOption } from "../sandbox-options.ts";
import { example, lazily, tasksOption } from "./shared.ts";

export function imagesCommand(program: Command): void {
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
