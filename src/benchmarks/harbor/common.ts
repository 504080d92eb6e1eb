/** What the readers of Harbor's and Terminal-Bench's folders share. */
import { contentOf, type FileEntry } from "../../catalog/files/files.ts";
import { dockerfileOf, reliesOnSudo } from "../../catalog/tasks/dockerfile.ts";
import { blankTask, idOfFolder } from "../../catalog/tasks/format.ts";
import type { Task } from "../../catalog/tasks/task.ts";
import type { Tags } from "../../catalog/yaml/fields.ts";

export const TESTS_FOLDER = "/tests";
export const REWARD_FOLDER = "/logs/verifier";

const MAX_TAG_LENGTH = 80;

/** A feature that cannot be honoured. Its message becomes the task's refusal. */
export class Unsupported extends Error {}

/** The task that `read` gives, or else one that is refused for what it met. */
export function taskOrRefusal(identity: Pick<Task, "source" | "format" | "tags">, read: (blank: Task) => Task): Task {
  const blank = blankTask({ ...identity, id: idOfFolder(identity.source) });
  try {
    const task = read(blank);
    // It would run, and a command that fails only here would decide its score.
    if (reliesOnSudo(dockerfileOf(task.environment.image), task.environment.user)) {
      throw new Unsupported("its agent is not root and is given sudo, which works in no sandbox");
    }
    return task;
  } catch (error) {
    if (error instanceof Unsupported) return { ...blank, refusal: error.message };
    throw error;
  }
}

/** Short values make tags. Who wrote the task, and prose about it, do not. */
export function tagsFrom(metadata: Record<string, unknown>): Tags {
  const entries = Object.entries(metadata).map(([key, value]): [string, string[]] => {
    const values = [value]
      .flat()
      .flatMap((item) => (typeof item === "object" || item === undefined ? [] : `${item}`.trim()));
    return [key, [...new Set(values.filter((text) => text && text.length <= MAX_TAG_LENGTH))]];
  });
  return Object.fromEntries(entries.filter(([key, values]) => values.length > 0 && !/^author|email/i.test(key)));
}

export function regularFile(files: readonly FileEntry[], path: string) {
  const file = files.findLast((entry) => entry.path === path);
  return file?.type === "file" || file?.type === "inline" ? file : undefined;
}

/** A shell command that runs one of `files`, kept in `folder`, by its #! line or else with bash. */
export function commandFor(files: readonly FileEntry[], script: string, folder: string): string {
  const file = regularFile(files, script);
  const path = `${folder}/${script}`;
  return file && contentOf(file).toString("latin1", 0, 2) !== "#!"
    ? `bash ${path}`
    : `chmod +x ${path} 2>/dev/null; ${path}`;
}
