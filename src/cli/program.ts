import { Argument, Command, Option } from "commander";
import { InputError } from "../errors.ts";
import { EXPORT_FORMATS } from "../export/formats.ts";
import { MUTATION_KINDS } from "../mutate/kinds.ts";
import { MATRIX_VERSION } from "../version.ts";
import { commaList, dollars, repeated, seedNumber, wholeNumber } from "./arguments.ts";
import { withGrantOptions } from "./grant-options.ts";

export const program = new Command("matrix")
  .description("Shows whether an AI agent failed because of its model, its harness or the task.")
  .version(MATRIX_VERSION)
  .option("-C <dir>", "work in this project folder instead of the current one")
  .exitOverride()
  .showHelpAfterError("Add --help to see the usage.")
  .configureHelp({ showGlobalOptions: true })
  .hook("preAction", (command) => enterProject(command.opts().C));

withGrantOptions(program.command("run"))
  .description("run models × harnesses × tasks, or resume a run")
  .option("--models <names>", "names or globs, separated by commas", commaList)
  .option("--harnesses <names>", "names or globs, separated by commas", commaList)
  .option("--tasks <paths...>", "folders or files of tasks, or the ids or globs of the project's own")
  .option("--where <key=value>", "keep only what has this tag; repeat it to require several", repeated)
  .addOption(judgeOption())
  .option("--no-judge", "score on checks alone, and leave out tasks that only a judge can score")
  .option("--repeats <n>", "run each unit this many times", wholeNumber)
  .option("--concurrency <n>", "units at a time (default: two for each core)", wholeNumber)
  .option("--name <run>", "name the run; the same name again resumes it and retries its errors")
  .option("--max-cost <dollars>", "leave the remaining units pending once the run has spent this much", dollars)
  .option("--pilot <n>", "run this many units of each pair, then project the whole run's cost and time", wholeNumber)
  .option(
    "--until-decided [baseline]",
    "stop each pair once it cannot come first or, given a baseline, once it has regressed",
  )
  .option("--dry-run", "show the plan and run nothing")
  .addHelpText("after", example("run --models mini --harnesses minimal,openclaw --where complexity=L1 --repeats 3"))
  .action(lazily(() => import("./commands/run.ts")));

program
  .command("regrade [run]")
  .description("grade a run (default: the newest) again from its evidence, calling no agent and keeping earlier grades")
  .option("--tasks <paths...>", "grade only these tasks, as defined there (default: all, where the run found them)")
  .addOption(judgeOption())
  .option("--concurrency <n>", "units at a time (default: two for each core)", wholeNumber)
  .addHelpText("after", example("regrade nightly --judge strong"))
  .action(lazily(() => import("./commands/regrade.ts")));

withGrantOptions(program.command("validate"))
  .description("show, with no key, that solutions pass, idling fails, graders are stable and no answer is visible")
  .option("--tasks <paths...>", "folders or files of tasks, or the ids or globs of the project's own")
  .option("--where <key=value>", "keep only the tasks with this tag; repeat it to require several", repeated)
  .option("--concurrency <n>", "units at a time (default: two for each core)", wholeNumber)
  .addOption(formatOption())
  .addHelpText("after", example("validate --tasks ../PawBench --where complexity=L1"))
  .action(lazily(() => import("./commands/validate.ts")));

program
  .command("sql <query>")
  .description("query the results, which it cannot change")
  // A query may start with a comment, which looks like a flag.
  .allowUnknownOption()
  .addOption(formatOption("csv"))
  .addHelpText("after", example('sql "SELECT cause, count(*) FROM units GROUP BY cause"'))
  .action(lazily(() => import("./commands/sql.ts")));

program
  .command("slice")
  .description("show scores with their 95% intervals, by model, harness, run or any tag")
  .option("--by <dimensions>", "separated by commas (default: model,harness)", commaList)
  .addOption(whereOption())
  .option("--measures <names>", "such as pass_rate, pass@3, cost_usd; rows are ranked on the first", commaList)
  .option("--pivot <dimension>", "give each of its values a column")
  .option("--same-tasks", "keep only the tasks that every model, harness or run in the table has scored")
  .addOption(
    new Option("--missing <policy>", "for units in error or pending").choices(["skip", "zero"]).default("skip"),
  )
  .option("--aggregates", "slice the imported aggregates instead of the units (the default if there are no units)")
  .addOption(formatOption("csv", "parquet"))
  .addHelpText("after", example("slice --by model --pivot harness --where complexity=L3"))
  .action(lazily(() => import("./commands/slice.ts")));

program
  .command("explain")
  .description("show how much of the variation is due to the model, the harness and the task")
  .addOption(whereOption())
  .addOption(formatOption())
  .addHelpText("after", example("explain --where harness!=oracle"))
  .action(lazily(() => import("./commands/explain.ts")));

program
  .command("show [id]")
  .description("show a unit's trajectory, checks and files, or list the units that match")
  .addOption(whereOption())
  .option("--file <path>", "print this file of its final workspace instead")
  .option("--raw", "give that file's exact bytes, for saving")
  .option("--full", "cut no text and no list")
  .addOption(new Option("--format <format>", "of the output").choices(["table", "json"]).default("table"))
  .addHelpText("after", example("show --where harness=openclaw --where failure=loop"))
  .action(lazily(() => import("./commands/show.ts")));

program
  .command("attribute")
  .description("ask a judge why units failed, where no rule can tell")
  .addOption(whereOption())
  .option("--judge <name>", "the model to ask (default: the first judge of models.yaml)")
  .option("--concurrency <n>", "units at a time (default: two for each core)", wholeNumber)
  .addHelpText("after", example("attribute --where harness=openclaw"))
  .action(lazily(() => import("./commands/attribute.ts")));

program
  .command("label <id> <label>")
  .description("say yourself why a unit failed, overriding rules and judges")
  .requiredOption("--note <text>", "what shows it")
  .option("--step <n>", "the step that shows it", wholeNumber)
  .option("--author <name>", "who says so")
  .addOption(whereOption())
  .addHelpText("after", example('label 3fa9c2d1 bad_task --note "The prompt never names the file."'))
  .action(lazily(() => import("./commands/label.ts")));

program
  .command("baseline <name> [run]")
  .description("save a run (default: the newest) as baselines/<name>.json, to commit and compare with")
  .addHelpText("after", example("baseline main"))
  .action(lazily(() => import("./commands/baseline.ts")));

program
  .command("compare [baseline] [run]")
  .description("gate a run (default: the newest) on safety, on floors, and against a saved baseline or another run")
  .option("--gate <file>", "floors and policy (default: the project's gate.yaml, if it has one)")
  .option("--fail-on-regression", "fail, rather than warn, if scores have dropped")
  .option("--junit <file>", "also write the gate's findings as JUnit XML")
  .addOption(formatOption())
  .addHelpText("after", example("compare main --fail-on-regression"))
  .action(lazily(() => import("./commands/compare.ts")));

program
  .command("subset")
  .description("pick a small regression set that covers the tags and past failures")
  .option("--size <n>", "tasks to pick", wholeNumber, 20)
  .addOption(whereOption())
  .addOption(formatOption("csv", "ids"))
  .addHelpText("after", example('run --tasks "$(matrix subset --size 10 --format ids)"'))
  .action(lazily(() => import("./commands/subset.ts")));

program
  .command("mutate")
  .description("write harder variants of tasks, with planted instructions, distractors or failing tools")
  .option("--tasks <paths...>", "folders or files of tasks, or the ids or globs of the project's own")
  .option("--where <key=value>", "keep only tasks with this tag; repeat it to require several", repeated)
  .option("--kinds <names>", `names or globs, separated by commas, of ${MUTATION_KINDS.join(", ")}`, commaList)
  .option("--seed <n>", "the same seed gives the same variants", seedNumber, 1)
  .option("--out <dir>", "the folder to write in", "variants")
  .addHelpText("after", example("mutate --tasks tasks/office --kinds 'injected-*' --seed 7"))
  .action(lazily(() => import("./commands/mutate.ts")));

program
  .command("export")
  .description("write results in another tool's format")
  .addArgument(new Argument("<format>", "what to write").choices(Object.keys(EXPORT_FORMATS)))
  .addOption(whereOption())
  .option("--out <dir>", "the folder to write in (default: results/exports/<format>)")
  .addHelpText("after", example("export atif --where run=nightly --out trajectories"))
  .action(lazily(() => import("./commands/export.ts")));

program
  .command("site")
  .description("write the leaderboard as a static site, which opens from a file")
  .option("--out <dir>", "the folder to write it in; other files there are left alone", "site")
  .option("--with-answers", "also publish checks' names and details, judges' reasons and solutions")
  .addOption(new Option("--scores-only", "publish no prompt, trajectory, answer or file").conflicts("withAnswers"))
  .addHelpText("after", example("site --out public"))
  .action(lazily(() => import("./commands/site.ts")));

program
  .command("import <paths...>")
  .description("add the runs of another results folder, or PawBench's published submissions")
  .option("--as <run>", "give the run this name here")
  .addHelpText("after", example("import ../other-machine/results"))
  .action(lazily(() => import("./commands/import.ts")));

program
  .command("doctor")
  .description("check Docker, the project's files and its keys, and say what is missing")
  .addHelpText("after", example("doctor"))
  .action(lazily(() => import("./commands/doctor.ts")));

const harness = program.command("harness").description("work on harnesses");

withGrantOptions(harness.command("check [names...]"))
  .description("show, with no key, that each harness builds, reaches its model, calls a tool, writes and answers")
  .addOption(formatOption())
  .addHelpText("after", example("harness check openclaw hermes"))
  .action(lazily(() => import("./commands/harness-check.ts")));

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

function formatOption(...others: string[]): Option {
  return new Option("--format <format>", "of the output")
    .choices(["table", "json", "markdown", ...others])
    .default("table");
}

function judgeOption(): Option {
  return new Option("--judge <names>", "the models that judge, instead of those of models.yaml").argParser(commaList);
}

function whereOption(): Option {
  return new Option("--where <key=value>", "keep only these units; also KEY=A,B and KEY!=A; may be repeated").argParser(
    repeated,
  );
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
