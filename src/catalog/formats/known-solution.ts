import { type FileEntry, inlineFile } from "../files.ts";
import { SOLUTION_SCRIPT } from "../task.ts";

/** A solution that runs these commands, then gives the expected answer. It tests the grading, not the task's difficulty. */
export function solutionPrinting(answer: string, commands: readonly string[] = []): FileEntry[] {
  const script = [...commands, 'cat "$(dirname "$0")/answer.txt"', ""].join("\n");
  return [inlineFile("answer.txt", answer), inlineFile(SOLUTION_SCRIPT, script)];
}
