import { basename, dirname, resolve } from "node:path";
import { InputError } from "../../support/errors.ts";
import { type FileEntry, inlineFile } from "../files/files.ts";
import { nameField } from "../yaml/fields.ts";
import { DEFAULT_RESOURCES, DEFAULT_TIMEOUT_SECONDS, DEFAULT_WORKSPACE, SOLUTION_SCRIPT, type Task } from "./task.ts";

/** A way of writing tasks down. Each is recognised by its content and read into the same `Task`. */
export interface TaskFormat {
  /** The tasks that this file or folder defines, or nothing if it is not in this format. */
  read(path: string, project: string): Task[] | undefined | Promise<Task[] | undefined>;
  /** Whether this folder holds the files of tasks defined elsewhere, so that nothing in it is itself a task. */
  isData?(path: string): boolean;
  /** Its file has the name of our own format's, which would take it, so it is asked first. */
  usesTaskYaml?: boolean;
}

/** The name of the folder that holds a task's file. Unlike other names it may have spaces, but not at its ends. */
export function idOfFolder(source: string): string {
  const id = basename(resolve(dirname(source)));
  const { error } = nameField.safeParse(id.replace(/ (?=.)/g, "_"));
  if (error) throw new InputError(`${source}: rename its folder: ${error.issues[0]?.message}.`);
  return id;
}

/** A task with every default, which a reader fills in as far as its format says. */
export function blankTask(identity: Pick<Task, "id" | "source" | "format" | "tags">): Task {
  return {
    ...identity,
    prompt: "",
    timeoutSeconds: DEFAULT_TIMEOUT_SECONDS,
    budget: {},
    environment: { workspace: DEFAULT_WORKSPACE, env: {}, resources: DEFAULT_RESOURCES },
    files: [],
    solution: [],
    grading: { checks: [], files: [] },
  };
}

/** A solution that runs these commands, then gives the expected answer. It tests the grading, not the task's difficulty. */
export function solutionPrinting(answer: string, commands: readonly string[] = []): FileEntry[] {
  const script = [...commands, 'cat "$(dirname "$0")/answer.txt"', ""].join("\n");
  return [inlineFile("answer.txt", answer), inlineFile(SOLUTION_SCRIPT, script)];
}
