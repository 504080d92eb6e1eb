import { Command } from "commander";
import { InputError } from "../support/errors.ts";
import { MATRIX_VERSION } from "../support/version.ts";
import { GATE_COMMANDS } from "./usage/gate.ts";
import { RESULTS_COMMANDS } from "./usage/results.ts";
import { RUN_COMMANDS } from "./usage/run.ts";
import { SET_UP_COMMANDS } from "./usage/set-up.ts";
import { SHARE_COMMANDS } from "./usage/share.ts";

/** The flags and help are in usage/, which every start loads. Each command prints from its file in commands/. */
const COMMANDS = {
  "Set up:": SET_UP_COMMANDS,
  "Run:": RUN_COMMANDS,
  "Look into results:": RESULTS_COMMANDS,
  "Gate a change:": GATE_COMMANDS,
  "Share:": SHARE_COMMANDS,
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
