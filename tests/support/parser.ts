import type { Command } from "commander";
import { type ParseEntry, parse } from "shell-quote";
import { createProgram } from "../../src/cli/program.ts";

export function leavesOf(command: Command): Command[] {
  return command.commands.length > 0 ? command.commands.flatMap(leavesOf) : [command];
}

/** The command that the real parser would run for these arguments. It throws as the parser does, and runs nothing. */
export function parseOnly(args: string[]): Command | undefined {
  let reached: Command | undefined;
  const program = createProgram().hook("preSubcommand", (root) => void root.setOptionValue("C", undefined));
  program.configureOutput({ writeOut() {}, writeErr() {} });
  for (const leaf of leavesOf(program)) {
    leaf.configureOutput(program.configureOutput()).action(() => {
      reached = leaf;
    });
  }
  program.parse(args, { from: "user" });
  return reached;
}

/** The arguments of each call of matrix in a shell script. Variables and substitutions stand for `1`. */
export function matrixCallsIn(script: string): string[][] {
  const SUBSTITUTION = /\$\(([^()]*)\)/g;
  const nested = [...script.matchAll(SUBSTITUTION)].map(([, inner]) => inner);
  const lines = script
    .replace(SUBSTITUTION, "1")
    .replace(/\$\{\{.*?\}\}/g, "1")
    .replaceAll("\\\n", " ")
    .split("\n");
  return [...lines, ...nested].flatMap((line) => {
    const commands = commandsOf(parse(line, () => "1"));
    return commands.flatMap((words) => {
      const start = words.findIndex((word) => !/^(\w+=.*|npx|\$)$/.test(word));
      return /(^|\/)matrix$/.test(words[start] ?? "") ? [words.slice(start + 1)] : [];
    });
  });
}

function commandsOf(entries: ParseEntry[]): string[][] {
  const commands: string[][] = [[]];
  for (const entry of entries) {
    if (typeof entry === "string") commands.at(-1)?.push(entry);
    else if ("pattern" in entry) commands.at(-1)?.push(entry.pattern);
    else commands.push([]);
  }
  return commands;
}
