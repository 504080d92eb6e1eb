import { Command } from "commander";
import { InputError } from "../support/errors.ts";
import { MATRIX_VERSION } from "../support/version.ts";
import { attributeCommand } from "./usage/attribute.ts";
import { baselineCommand } from "./usage/baseline.ts";
import { cleanCommand } from "./usage/clean.ts";
import { compareCommand } from "./usage/compare.ts";
import { doctorCommand } from "./usage/doctor.ts";
import { explainCommand } from "./usage/explain.ts";
import { exportCommand } from "./usage/export.ts";
import { harnessCommand } from "./usage/harness.ts";
import { imagesCommand } from "./usage/images.ts";
import { importCommand } from "./usage/import.ts";
import { initCommand } from "./usage/init.ts";
import { labelCommand } from "./usage/label.ts";
import { mutateCommand } from "./usage/mutate.ts";
import { regradeCommand } from "./usage/regrade.ts";
import { replayCommand } from "./usage/replay.ts";
import { runCommand } from "./usage/run.ts";
import { shellCommand } from "./usage/shell.ts";
import { showCommand } from "./usage/show.ts";
import { siteCommand } from "./usage/site.ts";
import { sliceCommand } from "./usage/slice.ts";
import { sqlCommand } from "./usage/sql.ts";
import { subsetCommand } from "./usage/subset.ts";
import { validateCommand } from "./usage/validate.ts";

/** Each command's flags and help are in usage/, which every start loads. Its work is in commands/. */
const COMMANDS = {
  "Set up:": [initCommand, doctorCommand, harnessCommand, validateCommand, mutateCommand, imagesCommand, cleanCommand],
  "Run:": [runCommand, regradeCommand, replayCommand],
  "Look into results:": [
    sliceCommand,
    explainCommand,
    showCommand,
    shellCommand,
    attributeCommand,
    labelCommand,
    sqlCommand,
  ],
  "Gate a change:": [baselineCommand, compareCommand, subsetCommand],
  "Share:": [siteCommand, exportCommand, importCommand],
};

export function createProgram(): Command {
  const program = new Command("matrix")
    .description("Shows whether an AI agent failed because of its model, its harness or the task.")
    .version(MATRIX_VERSION)
    .option("-C <dir>", "work in this project folder instead of the current one")
    .exitOverride()
    .showHelpAfterError("Add --help to see the usage.")
    // Arguments in the list of commands would leave its descriptions half the width.
    .configureHelp({ showGlobalOptions: true, subcommandTerm: (command) => command.name() })
    .addHelpText("after", '\nNew here? "matrix init my-evals" makes a project, and says what to run next.')
    .hook("preAction", (command) => enterProject(command.opts().C));

  for (const [heading, commands] of Object.entries(COMMANDS)) {
    program.commandsGroup(heading);
    for (const addTo of commands) addTo(program);
  }
  return program.commandsGroup("Help:").helpCommand(true);
}

function enterProject(folder: string | undefined): void {
  try {
    if (folder !== undefined) process.chdir(folder);
  } catch {
    throw new InputError(`-C: there is no folder at ${folder}. Check the path.`);
  }
}
