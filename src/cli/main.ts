import { subscribe } from "node:diagnostics_channel";
import { CommanderError } from "commander";
import type { Damage } from "../results/damage.ts";
import { messageOf } from "../support/errors.ts";
import { EXIT } from "./exit-codes.ts";
import { printableText } from "./output/text.ts";
import { createProgram } from "./program.ts";

// Bundled dependencies no longer count as dependencies, so users would see warnings that are meant for their authors.
process.noDeprecation = true;

// A reader that has seen enough, such as `head`, is no failure. Nor may a closed terminal keep a run from saving.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error) => {
    if (error.code !== "EPIPE" && !(error.code === "EIO" && stream.isTTY)) throw error;
  });
}

const damagedFiles = new Set<string>();
subscribe("matrix:damage", (damage) => {
  const { path, message } = damage as Damage;
  if (!damagedFiles.has(path)) console.error(`warning: ${printableText(message)}`);
  damagedFiles.add(path);
});

// A command that ends calls `process.exit`, so this is one that waits for what can no longer happen. Node.js would exit with 0.
process.once("beforeExit", () => {
  console.error("error: The command stopped before it had finished. Repeat it.");
  process.exitCode = EXIT.unfinished;
});

createProgram()
  .parseAsync()
  .catch((error) => {
    process.exitCode = report(error);
  })
  // Work that was abandoned on Ctrl-C, such as an image build, must not keep the process alive.
  .then(() => process.stdout.write("", () => process.stderr.write("", () => process.exit())));

function report(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.badInput;
  // By name, because this file and the commands are bundled apart, each with its own copy of the class.
  const isBadInput = error instanceof Error && error.name === "InputError";
  // DuckDB gives the system's words, but no code.
  if (/no space left on device|disk quota exceeded|^EDQUOT/i.test(messageOf(error)) && !isBadInput) {
    console.error(
      `error: The disk is full (${printableText(messageOf(error))}). Free some of it, and repeat the command.`,
    );
    return EXIT.unfinished;
  }
  const isSystemError = error instanceof Error && "syscall" in error;
  if (isBadInput || isSystemError) console.error(`error: ${printableText(messageOf(error))}`);
  else console.error(error);
  return isBadInput ? EXIT.badInput : EXIT.unfinished;
}
