import { specsOf } from "../../catalog/grading/check.ts";
import type { SuppliedCheck } from "../../catalog/grading/grading.ts";
import type { Task } from "../../catalog/tasks/task.ts";
import { digestOf } from "../../support/digest.ts";
import { InputError } from "../../support/errors.ts";
import { didYouMean } from "../../support/suggest.ts";
import { CUSTOM } from "./check.ts";

export type SuppliedChecks = Record<string, SuppliedCheck>;

/** Gives the task those of its custom checks that were supplied. */
export function withCustomChecks(task: Task, supplied: SuppliedChecks): Task {
  const names = customNamesOf(task);
  if (names.length === 0) return task;
  const custom = names.map((name) => {
    const found = Object.hasOwn(supplied, name) && supplied[name];
    if (!found) throw new InputError(`${lacking(task, name)} ${didYouMean(name, Object.keys(supplied))}`);
    const source = String(found.check).replaceAll("\r\n", "\n");
    return [name, { ...found, digest: digestOf(source) }] as const;
  });
  return { ...task, grading: { ...task.grading, custom: Object.fromEntries(custom) } };
}

/** Refuses tasks that only a program with their functions can grade. */
export function requireCustomChecks(tasks: readonly Task[]): void {
  for (const task of tasks.filter(({ grading }) => !grading.custom)) {
    const [name] = customNamesOf(task);
    if (name === undefined) continue;
    throw new InputError(
      `${lacking(task, name)} Run this task from the program that passes it in customChecks (docs/library.md), ` +
        "or leave the task out with --tasks or --where.",
    );
  }
}

function customNamesOf({ grading }: Task): string[] {
  return specsOf(grading.checks, CUSTOM).map(({ custom }) => custom);
}

function lacking({ source }: Task, name: string): string {
  return `${source}: the custom check "${name}" was not supplied.`;
}
