import { createContext, Script } from "node:vm";
import { UnitError } from "../../support/errors.ts";
import { compilePattern } from "./expectation.ts";

const PATTERN_SECONDS = 2;

const call = new Script("work()");
let context: { work?: () => unknown } | undefined;

/** A pattern can backtrack for years on an agent's text, and only V8's own watchdog can interrupt it. */
export function withinDeadline<Result>(subject: string, work: () => Result): Result {
  context ??= createContext({});
  context.work = work;
  try {
    return call.runInContext(context, { timeout: PATTERN_SECONDS * 1000 });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    throw new UnitError(
      "grader",
      `${subject} took over ${PATTERN_SECONDS} s. Simplify it: avoid repeats within repeats.`,
    );
  } finally {
    context.work = undefined;
  }
}

export function patternFinds(source: string, text: string, ignoreCase?: boolean): boolean {
  return withinDeadline(`The pattern /${source}/`, () => compilePattern(source, ignoreCase).test(text));
}
