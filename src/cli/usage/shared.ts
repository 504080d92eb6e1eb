import { Option } from "commander";
import { commaList, repeated, wholeNumber } from "../arguments.ts";

/** A command's code is loaded only when it runs. Its default export gets the arguments, then the options. */
export function lazily<Args extends unknown[]>(load: () => Promise<{ default: (...args: Args) => Promise<number> }>) {
  return async (...args: Args) => {
    process.exitCode = await (await load()).default(...args);
  };
}

export function concurrencyOption(byDefault = "two for each core"): Option {
  return new Option("--concurrency <n>", `units at a time (default: ${byDefault}, or 32 on a cluster)`).argParser(
    wholeNumber,
  );
}

export function tasksOption(): Option {
  return new Option(
    "--tasks <paths...>",
    "folders or files of tasks, the ids or globs of the project's own, @bundled, or GIT_URL#COMMIT:SUBFOLDER",
  );
}

export function formatOption(...others: string[]): Option {
  return new Option("--format <format>", "of the output")
    .choices(["table", "json", "markdown", ...others])
    .default("table");
}

export function judgeOption(): Option {
  return new Option("--judge <names>", "the models that judge, instead of those of models.yaml").argParser(commaList);
}

export function whereOption(): Option {
  return new Option("--where <key=value>", "keep only these units; also KEY=A,B and KEY!=A; may be repeated").argParser(
    repeated,
  );
}

export function example(args: string): string {
  return `\nExample:\n  matrix ${args}`;
}

/** What follows a usage error, for a command whose arguments people often guess. */
export function usageHint(args: string): string {
  return `For example: matrix ${args}\nAdd --help to see the usage.`;
}
