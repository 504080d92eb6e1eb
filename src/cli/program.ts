import { Command } from "commander";
import { InputError } from "../errors.ts";
import { MATRIX_VERSION } from "../version.ts";

export const program = new Command("matrix")
  .description("Shows whether an AI agent failed because of its model, its harness or the task.")
  .version(MATRIX_VERSION)
  .option("-C <dir>", "work in this project folder instead of the current one")
  .exitOverride()
  .showHelpAfterError("Add --help to see the usage.")
  .configureHelp({ showGlobalOptions: true })
  .hook("preAction", (command) => enterProject(command.opts().C));

program
  .command("doctor")
  .description("check Docker, the project's files and its keys, and say what is missing")
  .addHelpText("after", example("doctor"))
  .action(lazily(() => import("./commands/doctor.ts")));

const harness = program.command("harness").description("work on harnesses");

harness
  .command("lock <names...>")
  .description("pin by hash what these harnesses install, taking the newest versions that they allow")
  .addHelpText("after", example("harness lock my-agent"))
  .action(lazily(() => import("./commands/harness-lock.ts")));

/** A command's code is loaded only when it runs. Its default export gets the arguments, then the options. */
function lazily<Args extends unknown[]>(load: () => Promise<{ default: (...args: Args) => Promise<number> }>) {
  return async (...args: Args) => {
    process.exitCode = await (await load()).default(...args);
  };
}

function example(args: string): string {
  return `\nExample:\n  matrix ${args}`;
}

function enterProject(folder: string | undefined): void {
  try {
    if (folder !== undefined) process.chdir(folder);
  } catch {
    throw new InputError(`-C: there is no folder at ${folder}. Check the path.`);
  }
}
