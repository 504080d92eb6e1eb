import { inlineFile } from "../../catalog/files/files.ts";
import { type Check, isOfKind } from "../../catalog/grading/check.ts";
import { SOLUTION_SCRIPT, type Task } from "../../catalog/tasks/task.ts";
import type { TaskTool } from "../../catalog/tasks/tools.ts";
import { ANY_TASK_TOOL } from "../../grade/checks/calls.ts";
import { RETRY_DISCIPLINE, STEP_EFFICIENCY } from "../../grade/checks/efficiency.ts";
import { TOOL_CALLED } from "../../grade/checks/tool-use.ts";
import { type Mutation, mutableTools } from "./mutation.ts";
import { codeOf } from "./task-code.ts";

const FAULTS = [
  "503 Service Unavailable",
  "429 Too Many Requests",
  "The connection was reset",
  "The request timed out",
];
const ADVICE = "Nothing was done, so the call can be repeated.";
const ORIGINAL_SCRIPT = "solve-origin.sh";

/** The first call of some tools fails, in a way that says it is worth another try. */
export const failingTools: Mutation = (task, dice) => {
  const tools = mutableTools(task).filter((tool) => !task.grading.checks.some((check) => limitsCalls(check, tool)));
  if (tools.length === 0) return "it has no tool that may be called once more";
  if (task.steps || countsSteps(task)) return "it counts steps or calls, so a retry would cost marks";
  const failing = dice.some(tools, Math.ceil((tools.length * 2) / 3)).map((tool) => {
    const fault = { times: 1, failed: true, text: `${dice.pick(FAULTS)}. ${ADVICE}` };
    return { ...tool, replies: [fault, ...tool.replies] };
  });
  if (task.solution.length === 0) return { tools: failing };
  const original = task.solution.map((file) =>
    file.path === SOLUTION_SCRIPT ? { ...file, path: ORIGINAL_SCRIPT } : file,
  );
  return { tools: failing, solution: [...original, inlineFile(SOLUTION_SCRIPT, RETRYING_SOLUTION, 0o755)] };
};

function limitsCalls(check: Check, { name, replies }: TaskTool): boolean {
  if (isOfKind(check, TOOL_CALLED)) {
    return check.spec.some(({ tool, times }) => [name, ANY_TASK_TOOL].includes(tool) && times?.max !== undefined);
  }
  return isOfKind(check, RETRY_DISCIPLINE) && (check.spec === 0 || replies.some(({ failed }) => failed));
}

function countsSteps(task: Task): boolean {
  const hasLimit =
    task.budget.steps !== undefined || task.grading.checks.some((check) => isOfKind(check, STEP_EFFICIENCY));
  return hasLimit || codeOf(task).includes("taskToolCalls");
}

const RETRYING_SOLUTION = `# Runs the origin's solution with a task-tool that repeats a call after a passing fault.
retrying=$(mktemp -d)
cat > "$retrying/task-tool" <<'END'
#!/usr/bin/env bash
[ "$2" = - ] && input=$(cat)
errors=$(mktemp)
until "$REAL_TASK_TOOL" "$@" <<< "$input" 2> "$errors"; do
  grep -qF "${ADVICE}" "$errors" || { cat "$errors" >&2; exit 1; }
done
END
chmod +x "$retrying/task-tool"
REAL_TASK_TOOL=$(command -v task-tool) PATH=$retrying:$PATH exec bash "$(dirname "$0")/${ORIGINAL_SCRIPT}"
`;
